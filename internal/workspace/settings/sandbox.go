package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Sandbox is what the files say of it.
type Sandbox struct {
	// Mode is UsersMode as the project has tightened it. Each is empty if unset.
	Mode, UsersMode sandbox.Mode
	// Writable has absolute paths.
	Writable []string
	Loopback bool
}

// Usual returns the mode that the files give a session.
func (s *Sandbox) Usual() sandbox.Setting {
	return sandbox.Setting{Mode: cmp.Or(s.Mode, sandbox.Workspace), Named: s.Mode != ""}
}

type (
	sandboxMode struct {
		mode sandbox.Mode
		// foreign says that it is an object or a flag, as other agents have under that key.
		foreign bool
	}
	network string
)

func (m *sandboxMode) UnmarshalJSON(data []byte) error {
	if m.foreign = strings.ContainsRune("{tf", rune(data[0])); m.foreign {
		return nil
	}
	return oneOf(data, &m.mode, sandbox.Modes()...)
}

func (n *network) UnmarshalJSON(data []byte) error { return oneOf(data, n, "all", "loopback") }

// sandbox returns a file's mode and network, each empty if unset.
func (f *settingsFile) sandbox() (_ sandbox.Mode, _ network, notes []string) {
	written := *cmp.Or(f.Sandbox, &sandboxMode{})
	if written.foreign {
		notes = []string{fmt.Sprintf(`ignored "sandbox", which is in another agent's form: midturn's is one of %q`, sandbox.Modes())}
	}
	return written.mode, *cmp.Or(f.SandboxNetwork, new(network)), notes
}

func (s *Sandbox) applyUser(f *settingsFile, dir string) []string {
	mode, network, notes := f.sandbox()
	s.Mode = mode
	s.UsersMode = mode
	s.Loopback = network == "loopback"
	for _, written := range f.SandboxWritable {
		path, err := userfiles.Expand(strings.TrimSpace(written), os.Getenv)
		if err == nil && (path == "" || strings.Contains(path, "*")) {
			err = errors.New("name a folder or a file, with no *")
		}
		if err != nil {
			notes = append(notes, fmt.Sprintf("sandboxWritable: ignored %.200q: %v", written, err))
			continue
		}
		s.Writable = append(s.Writable, userfiles.Resolve(dir, path))
	}
	return notes
}

func (s *Sandbox) applyProject(f *settingsFile) []string {
	const onlyTightens = "ignored %s: a project can only tighten it"
	mode, network, notes := f.sandbox()
	switch now := s.Usual().Mode; {
	case mode == "" || mode == now:
	case sandbox.Tighter(now, mode) == mode:
		s.Mode = mode
	default:
		notes = append(notes, fmt.Sprintf(onlyTightens, "sandbox"))
	}
	if s.Loopback && network == "all" {
		notes = append(notes, fmt.Sprintf(onlyTightens, "sandboxNetwork"))
	}
	s.Loopback = s.Loopback || network == "loopback"
	return notes
}
