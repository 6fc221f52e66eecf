package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/frontend/tui/chat"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// shellRun is a "!command" under way.
type shellRun struct {
	command string
	call    *chat.Call
	cancel  context.CancelFunc

	mu     sync.Mutex
	output shell.Tail
}

func (r *shellRun) write(chunk string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output.Add([]byte(chunk))
}

func (r *shellRun) show() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.call.Show(r.output.String())
}

func (m *model) runShell(line string) error {
	command, hidden := strings.CutPrefix(line[1:], "!")
	switch command = strings.TrimSpace(command); {
	case command == "":
		return errors.New("say what to run, as in !ls")
	case m.shell != nil:
		return errors.New("your last command is still running: wait, or stop it with esc")
	}
	ctx, cancel := context.WithCancel(m.actions.ctx)
	run := &shellRun{command: command, call: m.log.StartShell(command), cancel: cancel}
	m.shell = run
	m.do(func(_ context.Context, s session) result {
		defer cancel()
		ran, err := m.app.Bash(ctx, s.ticket, command, hidden, run.write)
		return result{err: err, then: func() {
			m.shell = nil
			run.show()
			run.call.End(ran.ExitCode != 0)
			if err != nil {
				m.log.DropShell(run.call)
			}
		}}
	})
	return nil
}

func (m *model) stopShell() {
	if m.shell != nil {
		m.shell.cancel()
	}
}

// editedMsg says that the user's editor has ended.
type editedMsg struct {
	file string
	err  error
}

// editOutside opens the draft, unfolded, in the user's editor. The agent goes on meanwhile.
func (m *model) editOutside() tea.Cmd {
	file, err := writeTemp("midturn-*.md", []byte(m.editor.Draft().Text))
	if err != nil {
		m.problem = err.Error()
		return nil
	}
	program := cmp.Or(m.app.Workspace.Settings.ExternalEditor, os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	cmd := exec.CommandContext(m.ctx, "sh", "-c", cmp.Or(program, "vi")+` "$1"`, "sh", file) // it may have arguments, as for Git
	if runtime.GOOS == "windows" {
		words := append(strings.Fields(cmp.Or(strings.TrimSpace(program), "notepad")), file)
		cmd = exec.CommandContext(m.ctx, words[0], words[1:]...)
	}
	cmd.Stdin = os.Stdin // the terminal itself, not our reader
	return tea.ExecProcess(cmd, func(err error) tea.Msg { return editedMsg{file, err} })
}

func (m *model) edited(msg editedMsg) {
	defer os.Remove(msg.file)
	data, err := os.ReadFile(msg.file)
	if err = cmp.Or(msg.err, err); err != nil {
		m.problem = fmt.Sprintf("the draft is unchanged, since the editor failed (%v): check $EDITOR", err)
		return
	}
	after, err := userfiles.Decode(data)
	if err != nil {
		after, m.problem = strings.ToValidUTF8(after, "\uFFFD"), fmt.Sprintf("check the draft: %v", err)
	}
	before := m.editor.Draft()
	if !strings.HasSuffix(before.Text, "\n") { // editors end a file with a newline
		after = strings.TrimSuffix(strings.TrimSuffix(after, "\n"), "\r")
	}
	m.editor.Set(editor.Draft{Text: after, Images: before.Images})
}
