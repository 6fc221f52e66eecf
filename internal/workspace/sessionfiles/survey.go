package sessionfiles

import (
	"bufio"
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/core/calls"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

const (
	// maxWritten bounds what a listing holds of one session's inputs.
	maxWritten = 4 << 20
	// maxPrompt is more than a title shows.
	maxPrompt = 1000
	// maxLine is more than the largest input takes.
	maxLine = 128 << 20
)

// Listed is a session as a user would look for it.
type Listed struct {
	Info
	// Queued counts the inputs that wait, and Asks the calls that wait for an answer, also in its children.
	Queued, Asks int
	// Written is what the user wrote, in lower case.
	Written string
}

// Survey is [Folder.List] with what waits in each session, and what was written there.
// It reads each whole, takes no lock, and says what it can of one that is damaged.
func (f Folder) Survey() ([]Listed, error) {
	infos, err := f.all()
	list := make([]Listed, len(infos))
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for i, info := range infos {
		reading.Go(func() error {
			list[i] = read(info)
			return nil
		})
	}
	return list, cmp.Or(err, reading.Wait())
}

// survey is what has been read of one file.
type survey struct {
	state.State
	written strings.Builder
	// prompt is the first, which a skim misses if its line is long, as with an image.
	prompt string
	// reply is the line of the last reply, if that has not been decoded.
	reply []byte
}

func read(info Info) Listed {
	file, err := os.Open(info.Path)
	if err != nil {
		return Listed{Info: info}
	}
	defer file.Close()
	s := survey{State: state.State{ID: info.ID}}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for lines.Scan() {
		s.skim(lines.Bytes())
	}
	info.Title = cmp.Or(s.Summary.Name, info.Title, s.prompt)
	listed := Listed{info, s.Inputs.Len(), s.Calls.Count(calls.Call.Asks), s.written.String()}
	for _, c := range s.Children.All() {
		if len(s.Calls.HandedTo(c)) == 0 {
			listed.Queued += c.Left
			continue
		}
		below := read(Info{ID: c.ID, Path: filepath.Join(child.Folder(info.Path), filepath.Base(child.Name(c.ID))+extension)})
		listed.Queued += below.Queued
		listed.Asks += below.Asks
	}
	return listed
}

// skim saves decoding the replies and results, which are most of a file. They matter only around a call that asks, or may do so as a job or through a child.
func (s *survey) skim(line []byte) {
	has := func(mark string) bool { return bytes.Contains(line, []byte(mark)) }
	switch {
	case has(`"customType"`) && (has(`"op":"ask"`) || has(`"op":"job"`) || has(`"op":"delegate"`)):
		s.add(s.reply)
	case s.Calls.Count(calls.Call.Asks)+s.Calls.Count(calls.Call.IsDelegated) > 0, has(`"customType"`), has(`"user"`), has(`"session_info"`), has(`"bashExecution"`):
	case has(`"assistant"`):
		s.reply = append(s.reply[:0], line...)
		return
	default:
		return
	}
	s.add(line)
}

// add folds in a line without its text, images and files, of which a listing must not hold a whole session's.
func (s *survey) add(line []byte) {
	body, err := transcript.DecodeAlone(line)
	if err != nil {
		return
	}
	switch body := body.(type) {
	case *transcript.Message:
		if body.Role == llm.User && s.Inputs.Get(body.InputID) == nil { // else it was written when it was queued
			s.wrote(body.Typed())
		}
		if body.Role == llm.User && s.prompt == "" {
			s.prompt = textx.Clip(body.Typed(), maxPrompt)
		}
		if body.Role == llm.Assistant {
			s.reply = s.reply[:0]
		}
		body.Content = slices.DeleteFunc(body.Content, func(b llm.Block) bool { return b.Call == nil })
	case *transcript.Note:
		if run := pijson.DetailsOf(body.Message).Shell; run != nil {
			s.wrote(run.Command)
		}
	case *transcript.Op:
		if body.Kind == transcript.OpDelegate { // its text is the model's, and the fold needs only that there is some
			body.Text = new("…")
			break
		}
		if body.Text != nil && body.SessionID == s.ID {
			s.wrote(*cmp.Or(body.Typed, body.Text))
		}
		body.Text = nil
		body.Images = nil
		body.Files = nil
		body.TypedFiles = nil
	}
	s.Apply(&transcript.Entry{Body: body})
	s.Conversation = transcript.Conversation{}
}

func (s *survey) wrote(text string) {
	if room := maxWritten - s.written.Len(); room > 0 {
		s.written.WriteString(strings.ToLower(text[:min(len(text), room)]) + "\n")
	}
}
