package midturn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/midturn/midturn/internal/core/storage"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
)

// Session is one conversation with an agent, and the inputs that wait to join it.
type Session struct {
	// These never change.
	door
	ctx        context.Context // Open's values, without its deadline
	life       context.Context // ends when it closes
	endLife    context.CancelFunc
	system     string
	header     *transcript.Header
	dir        string
	journal    journal.Journal // only to read: the log appends
	extensions extensions
	limits     Limits
	saveMode   func(Queue, Mode) error
	close      func() error
	observed   atomic.Pointer[observed] // nil unless an extension has set it
	reports    reports
	saving     sync.Mutex // keeps the mode setters' calls of saveMode in their order

	// writer holds a value while someone changes what is stored: see writer.go. It guards these two.
	writer chan struct{}
	log    *transcript.Log
	store  *storage.Guard // nil with no journal

	// mu guards the rest. Unexported methods expect it to be held, unless they say otherwise.
	mu sync.Mutex

	// What the journal holds. Only apply changes it.
	conversation *transcript.Conversation
	calls        openCalls
	notes        heldNotes
	inputs       ledger
	summary      transcript.Summary
	lastErr      error // the error itself, of which the summary has only the text

	// How the journal stands.
	dirty   bool  // a power cut could lose an entry
	unsaved error // why
	fenced  bool
	syncing *time.Timer

	model       llm.Model
	info        llm.Info
	replyBound  int // 0 unless the model's own has been refused: see lowerReplyBound
	thinking    llm.Thinking
	retry       Retry
	compaction  Compaction
	preamble    int    // the tokens of the system prompt, and of the last request's tools
	cutsPrompts string // the model of which the user was last warned: see checkPromptWasRead

	active   *run       // nil when idle
	arriving []*arrival // inputs on their way in
	inbound  inbound
	asides   int    // side questions that are under way
	stops    int    // calls of Stop that are under way
	missed   Reason // the last cancel that found no run: see launch
	closed   bool
	leaving  bool          // for another host: see HandOver
	changed  chan struct{} // see nextChange

	seq      uint64
	watchers []*watcher
	ended    bool // no more events will come
}
