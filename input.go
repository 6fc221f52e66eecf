package midturn

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/refusal"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/llm"
)

// Input is something said to the agent. It needs an image, a file, or text that is not blank.
type Input struct {
	// ID names the input, in at most 256 bytes. If it is empty, one is made.
	// Sending a known id with the same content again changes nothing,
	// also after a restart, so a sender that is unsure may simply resend.
	ID     string
	Text   string
	Images []llm.Image
	// Files are at most 100 PDFs of 20 MiB or texts of 4 MiB, which are kept as UTF-8.
	// An input with a PDF is refused unless the session's model has [llm.Info.PDF].
	Files    []llm.File
	Behavior Behavior
	// Source says who sent it, in at most 4 KiB. Meta is any JSON value of at most
	// 1 MiB and 100 levels. Both are stored, and never sent to the model.
	Source string
	Meta   json.RawMessage
	// FromAgent marks an input that one of the session's own calls sends, as through a Git hook. It is no
	// command or template, does not reset the run's limits, and the model is told that it is not the user's.
	FromAgent bool
}

// Behavior is how an input asks to be delivered if the session is busy. Without
// one, a busy session refuses it.
type Behavior string

// The behaviors.
const (
	// AsSteer is delivered before the next model request, after all of the current tool calls.
	AsSteer Behavior = "steer"
	// AsFollowUp is delivered when the work is done.
	AsFollowUp Behavior = "followUp"
	// AsNow is delivered at once, behind any steering that was waiting, and loses no
	// work: it cuts a reply short, and the calls that are running go on as jobs.
	AsNow Behavior = "now"
	// AsInterrupt cuts the reply or the tool calls short, and is delivered at once,
	// behind any steering that was waiting.
	AsInterrupt Behavior = "interrupt"
)

func (b Behavior) check() error {
	if b != "" && b != AsSteer && b != AsFollowUp && b != AsNow && b != AsInterrupt {
		return refusal.Newf(ErrInvalid, "unknown behavior %.40q: use %q, %q, %q or %q", b, AsSteer, AsFollowUp, AsNow, AsInterrupt)
	}
	return nil
}

// InputState is where an accepted input is. Only InputQueued ever changes.
type InputState string

// The states of an input.
const (
	InputQueued    InputState = "queued"
	InputDelivered InputState = "delivered"
	InputHandled   InputState = "handled"
	InputReturned  InputState = "returned"
)

// Accepted is an input as the session knows it.
type Accepted struct {
	// Input has the content that the model is sent. Its Behavior is empty
	// if it started a run, and so never waited.
	Input
	State InputState
	// Typed, TypedImages and TypedFiles are what the sender wrote, before handlers and templates.
	// With [Extension.Redacts] they are as the handlers left them.
	Typed       string
	TypedImages []llm.Image
	TypedFiles  []llm.File
	// Answer is what [Receipt.Wait] returns, or nil while there is none.
	Answer *llm.Message
	// SessionID is set if a session hands the input back from a sub-agent, which it names.
	SessionID string
}

// The bounds of an input's fields. [Limits] has that of the whole.
const (
	maxIDBytes     = 256
	maxSourceBytes = 4 << 10
	maxMetaBytes   = 1 << 20
	maxImages      = 1000
	maxFiles       = 100
	maxMIMEBytes   = 255
)

// normalized checks an input, and returns a copy that shares no memory with it
// and that the journal will give back exactly.
func (in Input) normalized() (Input, error) {
	if err := in.Behavior.check(); err != nil {
		return in, err
	}
	if err := checkInputID(in.ID); err != nil {
		return in, err
	}
	if len(in.Source) > maxSourceBytes || len(in.Meta) > maxMetaBytes || len(in.Images) > maxImages || len(in.Files) > maxFiles {
		return in, refusal.Newf(ErrInvalid, "an input may have a source of %d KiB, a meta of %d MiB, %d images and %d files: send less", maxSourceBytes>>10, maxMetaBytes>>20, maxImages, maxFiles)
	}
	if len(in.Meta) > 0 && !jsonx.Storable(in.Meta) {
		return in, refusal.Newf(ErrInvalid, "the input's meta must be JSON that nests at most %d levels deep", jsonx.MaxDepth)
	}
	if strings.TrimSpace(in.Text) == "" && len(in.Images)+len(in.Files) == 0 {
		return in, refusal.Newf(ErrInvalid, "the input is empty: give it some text, an image or a file")
	}
	in.Images = slices.Clone(in.Images)
	for i, image := range in.Images {
		if !strings.HasPrefix(image.MIMEType, "image/") || len(image.MIMEType) > maxMIMEBytes || len(image.Data) == 0 {
			return in, refusal.Newf(ErrInvalid, "image %d needs data, and a MIME type such as image/png", i+1)
		}
		in.Images[i].Data = bytes.Clone(image.Data)
	}
	in.Files = slices.Clone(in.Files)
	for i, file := range in.Files {
		var err error
		if in.Files[i], err = llmx.CheckFile(file); err != nil {
			return in, refusal.Newf(ErrInvalid, "file %d, %.100q: %v", i+1, file.Name, err)
		}
	}
	if in.ID == "" {
		in.ID = strings.ToLower(rand.Text()[:16])
	}
	in.Text = strings.ToValidUTF8(in.Text, "\uFFFD")
	in.Source = strings.ToValidUTF8(in.Source, "\uFFFD")
	in.Meta = append(json.RawMessage(nil), in.Meta...)
	return in, nil
}

func checkInputID(id string) error {
	if len(id) > maxIDBytes || !utf8.ValidString(id) {
		return refusal.Newf(ErrInvalid, "an input id must be UTF-8 text of at most %d bytes", maxIDBytes)
	}
	return nil
}

// unchanged returns an input that no handler has changed.
func (in Input) unchanged() Accepted {
	return Accepted{Input: in, Typed: in.Text, TypedImages: in.Images, TypedFiles: in.Files}
}

func (in Input) content() state.Content {
	return state.Content{Text: in.Text, Images: in.Images, Files: in.Files}
}

// stored and accepted convert between the public form of an input and the state's.
func (a Accepted) stored() *state.Input {
	return &state.Input{
		ID: a.ID, Behavior: inbox.Behavior(a.Behavior), Source: a.Source, Meta: a.Meta, FromAgent: a.FromAgent,
		Content: a.content(), Typed: state.Content{Text: a.Typed, Images: a.TypedImages, Files: a.TypedFiles},
	}
}

func accepted(in *state.Input) Accepted {
	return Accepted{
		Input{in.ID, in.Content.Text, in.Content.Images, in.Content.Files, Behavior(in.Behavior), in.Source, in.Meta, in.FromAgent},
		InputState(in.Place), in.Typed.Text, in.Typed.Images, in.Typed.Files, in.Answer, "",
	}
}

// acceptedLocked returns the inputs with these ids.
func (p *parts) acceptedLocked(ids []string) []Accepted {
	inputs := make([]Accepted, len(ids))
	for i, id := range ids {
		inputs[i] = accepted(p.state.Inputs.Get(id))
	}
	return inputs
}
