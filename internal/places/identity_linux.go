package places

import (
	"time"

	"golang.org/x/sys/unix"
)

func identify(dir string) identity {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return identity{}
	}
	var system unix.Statfs_t
	err = unix.Statfs(dir, &system)
	return identity{
		Inode:      stat.Ino,
		Born:       time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano(),
		IsOverlaid: err == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC,
	}
}
