package termtext

import "testing"

func TestOnlyLayoutSurvives(t *testing.T) {
	const text = "a\x1b\r\u009b\u202e\x7fé\t\n\x9b"
	for standIn, want := range map[string]string{"": "aé\t\n\ufffd", "?": "a?????é\t\n\ufffd"} {
		if got := ReplaceControls(text, standIn); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
