package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/inbox"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

// Place is where an accepted input is. Only Queued ever changes.
type Place string

// The places.
const (
	Queued    Place = "queued"
	Delivered Place = "delivered"
	Handled   Place = "handled"
	Returned  Place = "returned"
)

// Input is one version of an accepted input. A change makes a new one, so readers may share it.
type Input struct {
	ID    string
	Place Place
	// Behavior is empty if it started a run.
	Behavior inbox.Behavior
	// Content is what the model is sent, and Typed what the sender wrote.
	Content, Typed Content
	// Note is what the handlers have the model told before it.
	Note   string
	Source string
	Meta   []byte
	// FromParent says which agent, and outlives no edit of the content.
	FromAgent, FromParent bool
	// Fingerprint is set on the way in, if what was typed must not be stored. See [Content.Fingerprint].
	Fingerprint string
	Answer      *llm.Message

	// Forgotten says that only the journal has its content, and its answer if it is Answered.
	Forgotten, Answered bool
	// digest is of its content as it was first sent, or 0 for as long as that is Typed.
	digest uint64
}

// Content is what an input or a result says.
type Content struct {
	Text   string
	Images []llm.Image
	Files  []llm.File
}

// ContentOf returns a message's.
func ContentOf(m *llm.Message) Content { return Content{m.Text(), llmx.Images(m), llmx.Files(m)} }

func (c Content) imageBytes() (size int) {
	for _, image := range c.Images {
		size += len(image.Data)
	}
	return size
}

func (c Content) fileBytes() (size int) {
	for _, file := range c.Files {
		size += len(file.Name) + len(file.Data)
	}
	return size
}

func (c Content) size() int { return len(c.Text) + c.imageBytes() + c.fileBytes() }

func (c Content) sameFiles(other Content) bool {
	return slices.EqualFunc(c.Files, other.Files, func(a, b llm.File) bool {
		return a.Name == b.Name && a.MIMEType == b.MIMEType && bytes.Equal(a.Data, b.Data)
	})
}

func (c Content) sameImages(other Content) bool {
	return slices.EqualFunc(c.Images, other.Images, func(a, b llm.Image) bool { return a.MIMEType == b.MIMEType && bytes.Equal(a.Data, b.Data) })
}

// digest tells a resend from other content under the same id, without keeping the content. It is the same in every process.
func (c Content) digest() uint64 {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %s", len(c.Text), c.Text)
	add := func(name, mimeType string, data []byte) {
		fmt.Fprintf(hash, "%q %q %d ", name, mimeType, len(data))
		hash.Write(data)
	}
	for _, image := range c.Images {
		add("", image.MIMEType, image.Data)
	}
	for _, file := range c.Files {
		add(file.Name, file.MIMEType, file.Data)
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}

// Fingerprint is stored in place of content that must not be, so that a resend is known. It has the content's
// size and one byte of its hash: a whole hash would give a card's number away to whoever tries them all.
func (c Content) Fingerprint() string {
	hash := sha256.New()
	hash.Write([]byte(c.Text))
	for _, image := range c.Images {
		hash.Write(image.Data)
	}
	for _, file := range c.Files {
		hash.Write([]byte(file.Name))
		hash.Write(file.Data)
	}
	return fmt.Sprintf("%d-%x", c.size(), hash.Sum(nil)[:1])
}

// WasSentWith reports whether this is the content with which the input first came.
func (in *Input) WasSentWith(c Content) bool {
	first := in.firstDigest()
	return first == c.digest() || first == Content{Text: c.Fingerprint()}.digest()
}

func (in *Input) firstDigest() uint64 {
	if in.digest != 0 {
		return in.digest
	}
	return in.Typed.digest()
}

// Size is what the input counts toward the bound of the queues.
func (in *Input) Size() int64 {
	size := in.Content.size() + len(in.Note) + len(in.Source) + len(in.Meta)
	if in.Typed.Text != in.Content.Text {
		size += len(in.Typed.Text)
	}
	if !in.Typed.sameImages(in.Content) {
		size += in.Typed.imageBytes()
	}
	if !in.Typed.sameFiles(in.Content) {
		size += in.Typed.fileBytes()
	}
	return int64(size)
}

// Item is the input as the inbox knows it.
func (in *Input) Item() inbox.Item {
	return inbox.Item{ID: in.ID, Size: in.Size(), Behavior: in.Behavior}
}

// Op returns the entry that stores the whole input, in a place.
func (in *Input) Op(kind transcript.OpKind, place Place) *transcript.Op {
	return &transcript.Op{
		Kind: kind, InputID: in.ID, State: string(place), Origin: in.origin(),
		Text: new(in.Content.Text), Images: pijson.FromImages(in.Content.Images), Files: pijson.FromFiles(in.Content.Files),
	}
}

// Unscreened returns the entry of an input that ends in a place without having come through the handlers to a queue.
func (in *Input) Unscreened(place Place) *transcript.Op {
	stored := *in
	if in.Fingerprint != "" {
		stored.Content = Content{}
		stored.Typed = Content{}
		stored.Note = ""
	}
	return stored.Op(transcript.OpAccept, place)
}

// Delivery returns the one entry that takes the input from its queue, if it is in one, and puts it in the conversation.
func (in *Input) Delivery() *transcript.Message {
	m := &llm.Message{Role: llm.User, InputID: in.ID, Time: time.Now()}
	m.Content = transcript.InputContent(in.Content.Text, in.Content.Images, in.Content.Files)
	return &transcript.Message{Message: m, Origin: new(in.origin())}
}

func (in *Input) origin() transcript.Origin {
	origin := transcript.Origin{Behavior: string(in.Behavior), Source: in.Source, Meta: in.Meta, FromAgent: in.FromAgent, FromParent: in.FromParent, Fingerprint: in.Fingerprint}
	origin.Note = in.Note
	if in.Typed.Text != in.Content.Text {
		origin.Typed = new(in.Typed.Text)
	}
	if !in.Typed.sameImages(in.Content) {
		origin.TypedImages = new(pijson.FromImages(in.Typed.Images))
	}
	if !in.Typed.sameFiles(in.Content) {
		origin.TypedFiles = new(pijson.FromFiles(in.Typed.Files))
	}
	return origin
}

// setContent reads what origin has written.
func (in *Input) setContent(content Content, origin *transcript.Origin) {
	in.Content = content
	in.Typed = content
	in.Note = origin.Note
	in.FromAgent = origin.FromAgent
	in.FromParent = origin.FromParent
	if origin.Typed != nil {
		in.Typed.Text = *origin.Typed
	}
	if origin.TypedImages != nil {
		in.Typed.Images = origin.TypedImages.Images()
	}
	if origin.TypedFiles != nil {
		in.Typed.Files = origin.TypedFiles.Files()
	}
}
