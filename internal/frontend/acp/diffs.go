package acp

import (
	"os"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
)

// maxWholeFile bounds a file that a diff holds whole. Of a larger one it has the pieces that the call names.
const maxWholeFile = 1 << 20

// beforeCall foresees a call that is about to run. The watcher could not, since it may be behind.
func (s *session) beforeCall(by *midturn.Session, call llm.Call) {
	if by.Parent() == nil {
		s.foresee(call, s.Workspace.Dir)
		return
	}
	call.ID = private.Of(by).TreeCallID(call.ID)
	s.mu.Lock()
	_, asked := s.changes[call.ID]
	s.mu.Unlock()
	if asked { // no other call of a sub-agent is shown
		s.foresee(call, private.Of(by).Dir())
	}
}

// foresee keeps the file of a call that is about to change it.
func (s *session) foresee(call llm.Call, dir string) {
	if kindOf(call.Name) != "edit" {
		return
	}
	files := s.Workspace.Files
	files.Dir = dir
	change, err := files.Foresee(call)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.changes, call.ID) // the file may have changed while the call asked
	if err == nil && max(len(change.Before), len(change.After)) <= maxWholeFile {
		s.changes[call.ID] = change
	}
}

// diffs returns what a call changes, and forgets what foresee has kept if the call has ended.
func (s *session) diffs(call llm.Call, dir string) (content []callContent) {
	s.mu.Lock()
	whole, foreseen := s.changes[call.ID]
	_, open := s.calls[call.ID]
	if !open {
		delete(s.changes, call.ID)
	}
	s.mu.Unlock()
	changes := []tools.Change{whole}
	if !foreseen {
		changes = tools.Changes(call)
	}
	if len(changes) == 0 {
		return nil
	}
	path, _ := tools.Subject(dir, call)                            // its arguments have just been read
	if !foreseen && open && call.Name == "write" && exists(path) { // with no old text, the diff is that of a new file
		content = append(content, callContent{Type: "content", Content: textBlock("This replaces all that the file holds, which cannot be shown here.")})
	}
	for _, change := range changes {
		content = append(content, callContent{Type: "diff", Path: path, OldText: change.Before, NewText: &change.After})
	}
	return content
}

// visibleDiffs spells out what would be invisible in diffs that are to be approved. Their paths are for the editor, and stay.
func visibleDiffs(content []callContent) []callContent {
	for i, c := range content {
		if c.NewText != nil {
			content[i].OldText = visibleFile(c.OldText)
			content[i].NewText = new(visibleFile(*c.NewText))
		}
	}
	return content
}

// visibleFile takes CRLF for a line's end, as an editor does.
func visibleFile(text string) string {
	lines := strings.Split(text, "\r\n")
	for i, line := range lines {
		lines[i] = textx.Visible(line)
	}
	return strings.Join(lines, "\r\n")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
