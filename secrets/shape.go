package secrets

import (
	"slices"
	"strings"
)

const (
	shortestToken     = 20
	shortestKey       = 16
	shortestRandomRun = 12
)

// hasTokenShape recognizes a token by the prefix that its issuer gives it.
func hasTokenShape(word string) bool {
	switch {
	case len(word) < shortestToken:
		return false
	case strings.HasPrefix(word, "eyJ"):
		return strings.Count(word, ".") >= 2
	case hasAnyPrefix(word, "AKIA", "ASIA"):
		return len(word) == shortestToken && isUpperName(word)
	case hasAnyPrefix(word, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xapp-",
		"sk_live_", "sk_test_", "rk_live_", "sk-ant-", "sk-proj-", "sk-or-v1-", "AIza", "ya29.", "lin_api_", "sntrys_", "sntryu_",
		"ATATT", "dop_v1_", "ctx7sk-", "apify_api_", "shpat_", "glsa_", "lsv2_", "nvapi-"):
		return true
	// These also begin ordinary names, such as npm_config_user_agent, so a long unbroken run must follow.
	case hasAnyPrefix(word, "sk-", "hf_", "npm_", "ntn_", "pypi-", "gsk_", "sbp_", "figd_", "tvly-", "xai-", "pplx-", "secret_",
		"napi_", "fc-", "phx_", "r8_"):
		return slices.ContainsFunc(runsOf(word), func(run string) bool { return len(run) >= shortestToken })
	}
	return hasIssuerShape(word)
}

// hasIssuerShape matches the form that most issuers now use: a short name, an underscore and a long random run.
// The run is longer than those of ids, and a digest has a name such as sha256.
func hasIssuerShape(word string) bool {
	const longestName, shortestRun = 16, 40
	cut := strings.LastIndexByte(word, '_')
	if cut < 2 || cut > longestName || len(word)-cut <= shortestRun {
		return false
	}
	name, run := word[:cut], word[cut+1:]
	return name == strings.ToLower(name) && isOrdinaryWords(name) && len(runsOf(run)) == 1 && isRandomRun(run)
}

// runsOf splits text into its runs of letters and digits.
func runsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return isNoLetter(r) && !isDigit(r) })
}

func hasRandomRun(text string) bool { return slices.ContainsFunc(runsOf(text), isRandomRun) }

// isRandomRun reports whether letters, digits and letter case alternate as they do in no name.
func isRandomRun(run string) bool {
	const charactersPerChange = 4
	if len(run) < shortestRandomRun {
		return false
	}
	changes := 0
	for i := 1; i < len(run); i++ {
		before, now := run[i-1], run[i]
		startsWord := isUpper(now) && !isUpper(before)
		if isLetter(before) != isLetter(now) || startsWord {
			changes++
		}
	}
	hasDigit := strings.ContainsFunc(run, isDigit)
	return changes*charactersPerChange >= len(run) && (hasDigit || len(run) >= shortestToken)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
