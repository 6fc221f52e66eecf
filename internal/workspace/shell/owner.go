package shell

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// Owner has what the commands of one session leave behind: processes, and saved
// output. With a nil Owner, those last until our process ends.
type Owner struct {
	prefix  string // of its files' names
	closing chan struct{}
	close   sync.Once
	temp    func() (string, error)

	mu        sync.Mutex
	leftovers []*leftover
	hasFiles  bool
}

// leftover is a command whose shell has exited, and whose other processes have not.
type leftover struct {
	command string
	ended   chan struct{}
}

// NewOwner returns one that has nothing yet.
func NewOwner() *Owner {
	o := &Owner{prefix: processPrefix + rand.Text()[:6] + "-", closing: make(chan struct{})}
	o.temp = sync.OnceValues(o.makeTemp)
	return o
}

type ownerKey struct{}

// WithOwner returns the context in which to open a session, so that its calls find their owner.
func WithOwner(ctx context.Context, o *Owner) context.Context {
	return context.WithValue(ctx, ownerKey{}, o)
}

// OwnerIn returns the owner of a call, or nil.
func OwnerIn(ctx context.Context) *Owner {
	o, _ := ctx.Value(ownerKey{}).(*Owner)
	return o
}

// Leftovers returns the commands of which processes still run, oldest first.
func (o *Owner) Leftovers() (commands []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range o.leftovers {
		commands = append(commands, l.command)
	}
	return commands
}

// Close ends the processes as a cancel would, waits for that, and removes the files.
func (o *Owner) Close() {
	o.close.Do(func() { close(o.closing) })
	o.mu.Lock()
	leftovers := slices.Clone(o.leftovers)
	hasFiles := o.hasFiles
	o.mu.Unlock()
	for _, l := range leftovers {
		<-l.ended
	}
	if hasFiles {
		removeSaved(o.prefix)
	}
}

// adopt follows a command's processes until they end, or the owner closes.
func (o *Owner) adopt(command string, cmd *exec.Cmd) {
	if o == nil {
		o = new(Owner)
	}
	l := &leftover{command, make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.leftovers = append(o.leftovers, l)
	go func() {
		defer close(l.ended)
		if !awaitGroup(cmd, o.closing) {
			stopGroup(cmd)
		}
		releaseGroup(cmd)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.leftovers = slices.DeleteFunc(o.leftovers, func(other *leftover) bool { return other == l })
	}()
}

// Temp returns a folder that lasts until the owner closes.
func (o *Owner) Temp() (string, error) { return o.temp() }

func (o *Owner) makeTemp() (string, error) {
	if err := startWatchdog(); err != nil {
		return "", err
	}
	return os.MkdirTemp(savedPath(""), o.filePrefix())
}

// filePrefix returns how the name of a new file of the owner's begins.
func (o *Owner) filePrefix() string {
	if o == nil {
		return processPrefix
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hasFiles = true
	return o.prefix
}

// awaitGroup reports whether a command's processes end before giveUp delivers. It polls,
// since they are not our children, and one may also leave by making a session of its own.
func awaitGroup[T any](cmd *exec.Cmd, giveUp <-chan T) (ended bool) {
	const longestPause = 250 * time.Millisecond
	runs := watchGroup(cmd)
	for pause := time.Millisecond; runs(); pause = min(2*pause, longestPause) {
		select {
		case <-giveUp:
			return false
		case <-time.After(pause):
		}
	}
	return true
}
