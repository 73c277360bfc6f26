package resident

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyPagesThatTheFileCanBringBackAreReleased(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 77   /opt/my tools/toolctl
Rss:                 900 kB
Anonymous:             0 kB
00500000-00600000 r--p 00100000 fe:00 77   /opt/my tools/toolctl
Anonymous:             4 kB
00600000-00700000 rw-p 00200000 fe:00 77   /opt/my tools/toolctl
Anonymous:             0 kB
00700000-00702000 r-xp 00000000 00:00 0    [vdso]
Anonymous:             0 kB
`
	if got := cleanMappings(strings.NewReader(smaps)); !slices.Equal(got, []mapping{{0x400000, 0x500000}}) {
		t.Errorf("got %x", got)
	}
}
