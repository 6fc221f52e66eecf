package shell

import (
	"cmp"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/midturn/midturn/internal/base/secret"
)

// output makes what a command prints fit for a model to read.
type output struct {
	secrets *secret.Set
	onChunk func(string)

	// What the command prints passes through these in order.
	binary  binaryFilter
	decoded *transform.Writer

	mu      sync.Mutex // guards the rest
	screen  screen
	shown   *transform.Writer // hides the secrets again, since a colour in the middle of one may have kept it whole
	capture capture
}

func (s Shell) newOutput(onChunk func(string)) *output {
	most := min(cmp.Or(s.MaxBytes, MaxBytes), MaxBytes)
	o := &output{secrets: s.Secrets, onChunk: onChunk, capture: capture{owner: s.Owner, most: most}}
	o.decoded = transform.NewWriter(writerFunc(o.show), transform.Chain(s.Secrets.Stream(), unicode.UTF8.NewDecoder()))
	o.binary.out = o.decoded
	o.shown = transform.NewWriter(&o.capture, s.Secrets.Stream())
	o.screen = screen{out: o.shown, most: most / 4}
	return o
}

type writerFunc func([]byte)

func (f writerFunc) Write(text []byte) (int, error) {
	f(text)
	return len(text), nil
}

func (o *output) show(text []byte) {
	if len(text) == 0 {
		return
	}
	o.mu.Lock()
	_, _ = o.screen.Write(text) // it takes everything
	o.mu.Unlock()
	if o.onChunk != nil {
		o.onChunk(string(text))
	}
}

// soFar returns what [Result.Output] would be if the command ended now.
func (o *output) soFar() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.capture.excerpt([]byte(o.secrets.HideSoFar(string(o.screen.text))))
}

func (o *output) finish() Result {
	o.binary.Close()
	o.decoded.Close()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.screen.Close()
	o.shown.Close()
	return o.capture.finish()
}
