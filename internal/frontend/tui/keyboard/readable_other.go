//go:build !unix

package keyboard

import (
	"os"
	"time"
)

// readable never waits: the Windows console delivers keys whole.
func readable(*os.File, time.Duration) bool { return false }
