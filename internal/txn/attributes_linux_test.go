package txn

import (
	"encoding/binary"
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAttributesAndAccessListAreKept(t *testing.T) {
	// The owner and user 1234 may read and write. The group may not, though the mode's group bits say so.
	const noID = ^uint32(0)
	accessList, err := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []struct {
		Tag, Rights uint16
		ID          uint32
	}{{0x01, 6, noID}, {0x02, 6, 1234}, {0x04, 0, noID}, {0x10, 6, noID}, {0x20, 0, noID}})
	w := newWorld(t)
	w.must(err)
	w.write("a.json", "{}")
	attributes := map[string][]byte{"user.note": []byte("mine"), "system.posix_acl_access": accessList}
	for name, value := range attributes {
		err := unix.Setxattr(w.path("a.json"), name, value, 0)
		if errors.Is(err, errors.ErrUnsupported) {
			delete(attributes, name) // this file system has nothing of the kind to lose
		} else {
			w.must(err)
		}
	}
	mode := w.tree()["/a.json"][:10]
	w.run(w.set("a.json", "a", 1))
	w.equal(w.tree()["/a.json"][:10], mode)
	for name, want := range attributes {
		got := make([]byte, 256)
		size, err := unix.Getxattr(w.path("a.json"), name, got)
		w.must(err)
		w.equal(got[:size], want)
	}
}
