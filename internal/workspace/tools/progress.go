package tools

import (
	"sync"
	"time"

	"github.com/midturn/midturn/tool"
)

const progressInterval = 100 * time.Millisecond

// progress reports a command's output so far: new output at once, but never twice within progressInterval.
type progress struct {
	call tool.Call

	mu    sync.Mutex
	soFar func() string
	// pause runs from a report until the next may be made, and is nil otherwise.
	pause      *time.Timer
	unreported bool
}

func (p *progress) start(soFar func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.soFar = soFar
}

func (p *progress) changed(string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unreported = true
	if p.pause == nil {
		p.reportAndPauseLocked()
	}
}

// flush reports what is new, pause or not.
func (p *progress) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reportLocked()
}

// reportLocked needs the lock, so that no report can follow stop.
func (p *progress) reportLocked() {
	if p.unreported {
		p.unreported = false
		p.call.Progress(tool.Text(p.soFar()))
	}
}

func (p *progress) reportAndPauseLocked() {
	p.reportLocked()
	p.pause = time.AfterFunc(progressInterval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pause = nil
		if p.unreported {
			p.reportAndPauseLocked()
		}
	})
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unreported = false
	if p.pause != nil {
		p.pause.Stop()
	}
}
