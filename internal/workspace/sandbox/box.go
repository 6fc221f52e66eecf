package sandbox

import (
	"os/exec"
	"slices"
	"sync"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Box is the sandbox of one session, which its sub-agents share. It is safe for concurrent use.
type Box struct {
	// PlaceOf returns the place of a session that works in a folder. Temp makes the session's own folder, the same each time.
	PlaceOf func(dir string) *Place
	Temp    func() (string, error)
	// Sockets returns those of midturn's own that commands may reach.
	Sockets func() []string

	mu      sync.Mutex
	setting Setting
	// unplanned is the last setting that was no plan's.
	unplanned Setting
	places    map[string]*Place
	temp      string
}

// Setting is a session's mode, and how it came by that.
type Setting struct {
	Mode Mode
	// Named says that someone has chosen the mode, and so counts on it.
	Named bool
	// Plan says that the model has been told to propose and not to act.
	Plan bool
}

// Planning returns the setting in which the model only proposes.
func Planning() Setting { return Setting{Mode: ReadOnly, Named: true, Plan: true} }

// Setting returns the one that holds now.
func (b *Box) Setting() Setting {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.setting
}

// Set holds from the next call on. A command that runs keeps what it has.
func (b *Box) Set(setting Setting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setting = setting
	if !setting.Plan {
		b.unplanned = setting
	}
}

// Unplanned returns the setting to which a plan's end goes back.
func (b *Box) Unplanned() Setting {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unplanned
}

// Policy returns what a session that works in dir may do now, or nil if the sandbox is [Off].
func (b *Box) Policy(dir string) *Policy {
	b.mu.Lock()
	mode := b.setting.Mode
	temp := b.temp
	if b.places == nil {
		b.places = map[string]*Place{}
	}
	if b.places[dir] == nil {
		b.places[dir] = b.PlaceOf(dir)
	}
	place := b.places[dir]
	b.mu.Unlock()
	if mode == Off {
		return nil
	}
	return place.Policy(mode, temp)
}

// Confinement is what one command runs in.
type Confinement struct {
	*Policy
	layers Layers
	mark   Mark
	env    []string
}

// Confinement returns that of a session's next command, or nil if it runs as it is.
func (b *Box) Confinement(sessionID, dir string) (*Confinement, error) {
	mode := b.Setting().Mode
	if mode == Off || Missing() != "" {
		return nil, nil
	}
	go Probe() // the first takes as long as the first policy
	c := &Confinement{mark: MarkFor(sessionID)}
	if mode == ReadOnly {
		temp, err := b.Temp()
		if err != nil {
			return nil, err
		}
		b.mu.Lock()
		if b.temp == "" { // once, since a command may later put a link in its place
			b.temp = userfiles.RealPath(temp)
		}
		b.mu.Unlock()
		c.env = []string{"TMPDIR=" + temp}
	}
	if c.Policy = b.Policy(dir); c.Policy == nil {
		return nil, nil
	}
	c.Sockets = b.Sockets()
	c.layers = Probe()
	return c, nil
}

// Start is [Layers.Start], without the variables of cmd.Env that hold a secret.
func (c *Confinement) Start(cmd *exec.Cmd, holdsSecret func(variable string) bool, start func(*exec.Cmd) error) error {
	cmd.Env = slices.DeleteFunc(cmd.Env, holdsSecret)
	cmd.Env = slices.Concat(cmd.Environ(), c.env)
	return c.layers.Start(cmd, c.Policy, c.mark, start)
}
