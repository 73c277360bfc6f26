package places

import "golang.org/x/sys/unix"

func identify(dir string) identity {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil || stat.Btim.Sec <= 0 {
		return identity{}
	}
	return identity{Inode: stat.Ino, Born: stat.Btim.Nano()}
}
