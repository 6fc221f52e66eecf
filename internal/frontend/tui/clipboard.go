package tui

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/internal/workspace/tools"
)

const clipboardPatience = 5 * time.Second

func copyAnswer(u *ui) {
	answer := u.session.log.LastAnswer()
	if answer == "" {
		u.problem = "there is no reply to copy"
		return
	}
	copyText(u, text.Size(len(answer)), answer)
}

// copyText tells the user how far content has come, and calls it what. With no program to take it, the terminal is asked.
func copyText(u *ui, what, content string) {
	u.session.do(func(ctx context.Context, s link) result {
		s.ticket.Done()
		places, failures := copyWithPrograms(ctx, content)
		if len(places) > 0 {
			return result{note: "Copied " + what + " " + strings.Join(places, ", and ") + "."}
		}
		note := strings.Join(append(failures, "Asked the terminal to copy "+what+"."), " ")
		if term := os.Getenv("TERM"); strings.HasPrefix(term, "tmux") || strings.HasPrefix(term, "screen") { // as around ssh
			note += " tmux ignores that unless it has `set -g set-clipboard on`."
		}
		return result{note: note, then: func() { u.run(tea.SetClipboard(content)) }}
	})
}

// copyWithPrograms gives content to the desktop and to tmux, and says where it is now. Unlike a terminal, a program tells whether it has worked.
func copyWithPrograms(ctx context.Context, content string) (places, failures []string) {
	ctx, cancel := context.WithTimeout(ctx, clipboardPatience)
	defer cancel()
	give := func(words ...string) bool {
		cmd := exec.CommandContext(ctx, words[0], words[1:]...)
		cmd.Stdin = strings.NewReader(content) // its output is not read, since xclip's child keeps that open
		cmd.WaitDelay = time.Second
		err := cmd.Run()
		if err != nil && !errors.Is(err, exec.ErrNotFound) {
			failures = append(failures, fmt.Sprintf("%s failed (%v).", words[0], err))
		}
		return err == nil
	}
	// By default tmux drops a program's request to the terminal, but makes its own.
	inBuffer := os.Getenv("TMUX") != "" && give("tmux", "load-buffer", "-w", "-")
	for _, words := range desktopCopiers() {
		if give(words...) {
			places = append(places, "to the clipboard, with "+words[0])
			break
		}
	}
	if inBuffer {
		places = append(places, "to tmux's buffer. tmux passes it on to the terminal, if that allows OSC 52")
	}
	return places, failures
}

// desktopCopiers returns the commands that may reach the user's clipboard. Over SSH only X11 is forwarded.
func desktopCopiers() (commands [][]string) {
	local := os.Getenv("SSH_TTY") == "" && os.Getenv("SSH_CONNECTION") == ""
	if local && runtime.GOOS == "darwin" {
		commands = append(commands, []string{"pbcopy"})
	}
	if local && os.Getenv("WAYLAND_DISPLAY") != "" {
		commands = append(commands, []string{"wl-copy", "--type", "text/plain"})
	}
	if os.Getenv("DISPLAY") != "" {
		commands = append(commands, []string{"xclip", "-selection", "clipboard"}, []string{"xsel", "--clipboard", "--input"})
	}
	return commands
}

func pasteImage(s *session, e *editor.Editor) {
	s.doFirst(func(ctx context.Context, _ link) result {
		data, err := clipboardImage(ctx)
		if err != nil {
			return result{err: err}
		}
		image, err := tools.FitImage(data)
		if err != nil {
			return result{err: fmt.Errorf("the clipboard's content cannot be attached: %w", err)}
		}
		return result{then: func() { e.Attach(image) }}
	})
}

// clipboardImage asks each clipboard program that the system has, since one for another display may be there too.
func clipboardImage(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, clipboardPatience)
	defer cancel()
	failure := errors.New("pasting an image needs wl-paste, xclip or osascript: install one, or use /image PATH")
	for _, words := range [][]string{
		{"wl-paste", "--type", "image"},
		{"xclip", "-selection", "clipboard", "-t", "image/png", "-o"},
		{"osascript", "-e", "the clipboard as «class PNGf»"},
	} {
		data, err := outputOf(ctx, words)
		if digits, isScript := bytes.CutPrefix(data, []byte("«data PNGf")); isScript && err == nil {
			return hex.AppendDecode(nil, bytes.TrimRight(digits, "»\n"))
		}
		if err == nil && len(data) > 0 {
			return data, nil
		}
		if !errors.Is(err, exec.ErrNotFound) {
			failure = fmt.Errorf("%s finds no image in the clipboard: for text, use the terminal's own paste key", words[0])
		}
	}
	return nil, failure
}

// outputOf stops reading at a limit, which makes a program with more to say fail.
func outputOf(ctx context.Context, words []string) ([]byte, error) {
	const most = 64 << 20
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = out.Close() })() // a child of the program may keep it open
	data, err := io.ReadAll(io.LimitReader(out, most))
	_ = out.Close()
	return data, errors.Join(err, cmd.Wait())
}
