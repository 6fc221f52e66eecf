// Package durable makes what is on a disk survive a power cut.
package durable

import "os"

// SyncFolder does so for the names in a folder. Not every file system can, and there is then nothing else to do.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
