package sandbox

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
)

// Mark tells the confined processes of one session from all others. None of them can shed it or take another's.
type Mark uint64

// markSum is what the two limits that hold a mark add up to. A process can lower a limit and not raise one, so any change spoils the sum.
const markSum = 1 << 62

// MarkFor returns that of the session with this id, which is never 0. Another agent's session may have the same id, and gets another.
func MarkFor(sessionID string) Mark {
	sum := sha256.Sum256(fmt.Append(nil, os.Getpid(), " ", sessionID))
	return Mark(binary.BigEndian.Uint64(sum[:])>>4 | markSum>>2)
}
