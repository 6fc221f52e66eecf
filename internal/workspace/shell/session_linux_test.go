package shell

import (
	"os/exec"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

// The system waits for whole milliseconds, so a wait can be over just before its deadline.
func TestAWaitThatRunsOutIsNoEnd(t *testing.T) {
	cmd := exec.Command("sleep", "600")
	testkit.Must(t, StartGroup(cmd))
	defer func() {
		KillGroup(cmd)
		_ = cmd.Wait() // it was killed
	}()
	for range 20 {
		if terminateSession(cmd.Process.Pid, time.Now().Add(5*time.Millisecond)) { // which leaves the leader's group to its caller
			t.Fatal("a session with a live process counts as ended, and so would not be killed")
		}
	}
}
