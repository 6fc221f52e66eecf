package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/child"
	"github.com/midturn/midturn/internal/base/shelf"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/shell"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// launchSetting returns the mode of a new session.
func (w *Workspace) launchSetting() sandbox.Setting { return w.settingAfter(transcript.Scope{}) }

// settingAfter returns the mode of a session that has stored this scope. A session file may come from anyone, so it only tightens.
func (w *Workspace) settingAfter(stored transcript.Scope) sandbox.Setting {
	usual := w.Settings.Sandbox.Usual()
	switch mode := sandbox.Mode(stored.Sandbox); {
	case w.options.Sandbox != "":
		return sandbox.Setting{Mode: w.options.Sandbox, Named: true, Plan: stored.Plan && w.options.Sandbox == sandbox.ReadOnly}
	case w.options.Widen || mode == "" || sandbox.Tighter(mode, usual.Mode) != mode:
		return usual
	case !slices.Contains(sandbox.Modes(), mode): // a later release's
		return sandbox.Setting{Mode: sandbox.ReadOnly, Named: true}
	default:
		return sandbox.Setting{Mode: mode, Named: true, Plan: stored.Plan && mode == sandbox.ReadOnly}
	}
}

// withSetting returns a scope as it is stored with a mode: that is left out unless the files alone would allow more.
func (w *Workspace) withSetting(scope transcript.Scope, setting sandbox.Setting) transcript.Scope {
	scope.Sandbox = ""
	scope.Plan = setting.Plan
	if usual := w.Settings.Sandbox.Usual().Mode; setting.Plan || sandbox.Tighter(usual, setting.Mode) != usual {
		scope.Sandbox = string(setting.Mode)
	}
	return scope
}

// checkSandbox never lets the user count on a sandbox that this system lacks.
func (w *Workspace) checkSandbox() (warnings []string, _ error) {
	why := sandbox.Missing()
	if why == "" || !w.kit.has("bash") || w.launchSetting().Mode == sandbox.Off {
		return nil, nil
	}
	if mode := cmp.Or(w.options.Sandbox, w.Settings.Sandbox.UsersMode); mode != "" && mode != sandbox.Off && !w.Rules.AsksForCommands() {
		return nil, fmt.Errorf("the sandbox %s cannot confine commands, since %s: add --ask bash to approve each, or give --sandbox off", mode, why)
	}
	return []string{"commands are not confined, since " + why + ". The file tools still ask before they leave the project"}, nil
}

// checkHidden fails for a folder that the sandbox leaves open since it has much else in it, such as the project.
func (w *Workspace) checkHidden() error {
	if len(w.options.Hidden) == 0 {
		return nil
	}
	policy := w.newBox(w.launchSetting(), nil, "").Policy(w.Dir)
	for _, path := range w.options.Hidden {
		if policy != nil && policy.MayRead(userfiles.RealPath(path)) {
			return fmt.Errorf("%w: the sandbox cannot keep commands from %s while they work in %s: use a folder of its own for each, or --sandbox off", midturn.ErrInvalid, path, w.Dir)
		}
	}
	return nil
}

// newBox returns the sandbox of a session, which is stored in file unless that is "".
func (w *Workspace) newBox(setting sandbox.Setting, owner *shell.Owner, file string) *sandbox.Box {
	hidden := append([]string{w.Sessions.Path}, w.options.Hidden...)
	if file != "" {
		file, _ = filepath.Abs(file) // it was opened
		hidden = append(hidden, file, file+shelf.Extension, child.Folder(file))
	}
	box := &sandbox.Box{Temp: owner.Temp, Sockets: w.sockets}
	box.PlaceOf = func(dir string) *sandbox.Place {
		place := &sandbox.Place{
			Dir: dir, AgentDir: w.AgentDir, Getenv: w.getenv, Hidden: slices.Clip(hidden),
			Writable: w.Settings.Sandbox.Writable, Loopback: w.Settings.Sandbox.Loopback,
		}
		if checkout := w.worktrees.InCheckout(dir); checkout != dir {
			place.Guarded = []string{userfiles.ProjectRoot(checkout)}
		}
		return place
	}
	box.Set(w.launchSetting()) // for the end of a plan that began in another launch
	box.Set(setting)
	return box
}

// mayBeAnyones reports whether a session's file lies outside the folders in which midturn keeps its own. One in the project may have come with a clone.
func (w *Workspace) mayBeAnyones(file string) bool {
	if file == "" {
		return false
	}
	file, _ = filepath.Abs(file) // it was opened
	holds := func(folder string) bool {
		_, inside := userfiles.Below(userfiles.RealPath(folder), userfiles.RealPath(file))
		return inside
	}
	return !holds(w.AgentDir) && (!holds(w.Sessions.Path) || holds(userfiles.ProjectRoot(w.Dir)))
}

func (w *Workspace) getenv(name string) string {
	if w.options.ToolEnv == nil {
		return os.Getenv(name)
	}
	for _, pair := range slices.Backward(w.options.ToolEnv) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

// AdmitSocket lets confined commands reach the socket on which this workspace's sessions listen.
func (w *Workspace) AdmitSocket(path string) { w.socket.Store(new(userfiles.RealPath(path))) }

func (w *Workspace) sockets() []string {
	if path := w.socket.Load(); path != nil {
		return []string{*path}
	}
	return nil
}

// Scope returns how far the session is narrowed now.
func (s *Session) Scope() transcript.Scope { return s.kit.withSetting(s.kit.scope, s.Guard.Setting()) }

// SetSandbox changes the mode of the session and its sub-agents from the next call on.
// The model hears of it in a note, so that the start of its requests stays as a provider has cached it.
func (s *Session) SetSandbox(ctx context.Context, after sandbox.Setting) error {
	var before sandbox.Setting
	err := private.Of(s).Store.Change(ctx, func(w store.Writer) error {
		before = s.Guard.Setting()
		err := w.Commit(store.Synced, s.kit.withSetting(s.kit.scope, after).Since(s.Scope())...)
		if err == nil {
			s.Guard.Set(after)
		}
		return err
	})
	if err != nil {
		return err
	}
	if note := modeNote(before, after); note != nil {
		return s.Record(ctx, note)
	}
	return nil
}
