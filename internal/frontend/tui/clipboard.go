package tui

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/workspace/tools"
)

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
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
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
