package registry

import "testing"

func TestToolPatterns(t *testing.T) {
	for _, c := range []struct {
		allow, deny []string
		tool        string
		want        bool
	}{
		{nil, nil, "a", true},
		{[]string{}, nil, "a", false},
		{[]string{"*"}, nil, "repo/files.read", true},
		{[]string{"repo?read"}, nil, "repo/read", true},
		{[]string{"repo/*"}, nil, "repo.read", false},
		{[]string{"read"}, nil, "read_all", false},
		{[]string{"tool[1-3]"}, nil, "tool2", true},
		{[]string{"*"}, []string{"*delete*"}, "repo/delete/all", false},
		{[]string{ToolPattern(`a*[?\/`)}, nil, `a*[?\/`, true},
		{[]string{ToolPattern("a*")}, nil, "ab", false},
	} {
		if got := (&Entry{AllowTools: c.allow, DenyTools: c.deny}).Offers(c.tool); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	asking := &Entry{Approval: ApprovalAsk, ApprovedTools: []string{"read*"}}
	if asking.NeedsApproval("read/file") || !asking.NeedsApproval("write") || new(Entry).NeedsApproval("write") {
		t.Error("approval is needed only under ask, outside approved_tools")
	}
}
