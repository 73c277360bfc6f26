package secrets

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// folderID stays the same when a folder is renamed, and differs in a copy. It is empty if it cannot be told.
func folderID(path string) string {
	folder, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer folder.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(folder.Fd()), &info); err != nil {
		return ""
	}
	return fmt.Sprintf("%d:%d:%d", info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow)
}
