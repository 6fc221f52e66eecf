package testkit

import (
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestAFailureLeavesNoProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("descendants are found in /proc")
	}
	var orphan string
	err := Run(func(t T) {
		// The orphan is in a session of its own, as a tool of a killed agent is.
		_, _, output := StartPiped(t, exec.Command("sh", "-c", `setsid sh -c 'echo $$; exec sleep 600' &`))
		line, err := output.ReadString('\n')
		Must(t, err)
		orphan = "/proc/" + strings.TrimSpace(line) + "/cmdline"
		Eventually(t, "the orphan to sleep", func() bool { return strings.HasPrefix(ReadFile(t, orphan), "sleep") })
		t.Fatalf("on purpose")
	})
	if running, _ := os.ReadFile(orphan); err == nil || err.Error() != "on purpose" || len(running) > 0 {
		t.Errorf("the failure is %v, and %q still runs", err, running)
	}
}

func TestAWaitSaysWhatItGaveUpOnAndAnOpenReplyHoldsNothingUp(t *testing.T) {
	defer func(usual time.Duration) { Patience = usual }(Patience)
	err := Run(func(kit T) {
		model := NewModel(kit, func(r *Request) { r.Say("never finished") })
		resp, err := http.Post(model.URL, "application/json", strings.NewReader("{}"))
		Must(kit, err)
		t.Cleanup(func() { _ = resp.Body.Close() })
		Patience = time.Millisecond
		model.Next()
	})
	if err == nil || err.Error() != "gave up waiting for a request to the model" {
		t.Errorf("the failure is %v", err)
	}
}
