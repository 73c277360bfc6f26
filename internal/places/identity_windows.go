package places

import (
	"os"

	"golang.org/x/sys/windows"
)

func identify(dir string) identity {
	folder, err := os.Open(dir)
	if err != nil {
		return identity{}
	}
	defer folder.Close()
	var info windows.ByHandleFileInformation
	err = windows.GetFileInformationByHandle(windows.Handle(folder.Fd()), &info)
	if err != nil || info.CreationTime == (windows.Filetime{}) {
		return identity{}
	}
	return identity{
		Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		Born:  info.CreationTime.Nanoseconds(),
	}
}
