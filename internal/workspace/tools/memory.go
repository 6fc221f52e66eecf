package tools

import (
	"context"
	"os"

	"golang.org/x/sync/semaphore"
)

// workingMemory is how many bytes all of the process's calls may take at once to decode images and to change files.
const workingMemory = 64 << 20

// small work never waits in line behind large.
const small = 1 << 20

var working = semaphore.NewWeighted(workingMemory)

// reserve waits until work of about so many bytes fits. Work that is larger than [workingMemory] runs alone.
func reserve(ctx context.Context, bytes int64) (release func(), _ error) {
	if bytes < small {
		return func() {}, nil
	}
	bytes = min(bytes, workingMemory)
	if err := working.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { working.Release(bytes) }, nil
}

// reserveForChange is [reserve] for a file that is held as bytes and as text, before and after, and compared by lines.
func reserveForChange(ctx context.Context, path string) (release func(), _ error) {
	const copies = 8
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = min(info.Size(), workingMemory)
	}
	return reserve(ctx, copies*size)
}
