// Package llamatest starts a real llama.cpp server for a test, with a toy model
// that needs no download. The server's checks, chat template and streams are real.
// The model understands nothing: for each reply it flips a coin, and either says
// [Greeting] or calls the tool "bash" with a "command".
package llamatest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

const (
	// Greeting is all that the model can say.
	Greeting = "Hello from llama"
	// ContextWindow is in tokens, most of which are single bytes.
	ContextWindow = 65536
)

// Start returns the base URL of a server that runs until the test ends. Without
// llama-server on PATH it skips the test, or fails it if MIDTURN_REQUIRE_LLAMA is 1.
func Start(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath("llama-server")
	if err != nil {
		const why = "llama-server is not on PATH: install llama.cpp to run this test"
		if os.Getenv("MIDTURN_REQUIRE_LLAMA") == "1" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	model := testkit.WriteFile(t, filepath.Join(t.TempDir(), "toy.gguf"), string(toyModel()))
	for range 3 { // another program may take the port first
		var address string
		if address, err = launch(t, program, model); err == nil {
			return address + "/v1"
		}
	}
	t.Fatal(err)
	return ""
}

func launch(t testing.TB, program, model string) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	address = "http://" + listener.Addr().String()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	_ = listener.Close()

	server := testkit.Start(t, exec.Command(program, "-m", model, "--host", "127.0.0.1", "--port", port,
		"-c", strconv.Itoa(ContextWindow), "--parallel", "1", "--threads", "1", "--offline"))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	testkit.Eventually(t, "llama-server to be healthy", func() bool {
		select {
		case <-server.Done:
			err = fmt.Errorf("llama-server did not start:\n%s%s", server.Stdout(), server.Stderr())
			return true
		default:
		}
		resp, err := client.Get(address + "/health")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return address, err
}
