// Package hooks runs the shell lines that settings files attach to the events of a session, in Claude Code's format and protocol.
package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/toolname"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

type event string

const (
	sessionStart event = "SessionStart"
	userPrompt   event = "UserPromptSubmit"
	beforeCall   event = "PreToolUse"
	afterCall    event = "PostToolUse"
	afterFailure event = "PostToolUseFailure"
	notification event = "Notification"
	stop         event = "Stop"
	childStop    event = "SubagentStop"
	sessionEnd   event = "SessionEnd"
)

var events = []event{sessionStart, userPrompt, beforeCall, afterCall, afterFailure, notification, stop, childStop, sessionEnd}

// otherEvents are Claude Code's, and guard no call. Whoever has one finds it in /status, and not at each launch.
const otherEvents = `Setup UserPromptExpansion PermissionDenied PostToolBatch MessageDisplay SubagentStart TaskCreated TaskCompleted StopFailure TeammateIdle
	InstructionsLoaded ConfigChange CwdChanged FileChanged WorktreeCreate WorktreeRemove PreCompact PostCompact Elicitation ElicitationResult`

func (e event) isOfCall() bool { return e == beforeCall || e == afterCall || e == afterFailure }

// timeout is shorter where the user waits.
func (e event) timeout() time.Duration {
	switch e {
	case sessionEnd:
		return 1500 * time.Millisecond
	case userPrompt:
		return 30 * time.Second
	case stop, childStop:
		return 10 * time.Minute
	default:
		return time.Minute
	}
}

// maxHooks bounds those of one file.
const maxHooks = 200

// group and handler are as they are written.
type group struct {
	Matcher string    `json:"matcher"`
	Hooks   []handler `json:"hooks"`
}

type handler struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Timeout float64  `json:"timeout"`
	Async   bool     `json:"async"`
	If      string   `json:"if"`
}

func (group) OtherKeys() userfiles.OtherKeys {
	const inList = `put it in "hooks": [{"type": "command", "command": "..."}]`
	return userfiles.OtherKeys{Quiet: "description id name", Advice: map[string]string{"command": inList, "type": inList}}
}

func (handler) OtherKeys() userfiles.OtherKeys {
	return userfiles.OtherKeys{Quiet: "description name statusMessage once shell prompt model url headers allowedEnvVars server tool input"}
}

// line returns the shell line. With args the command is a program, and only the project's folder is filled in.
func (h handler) line() string {
	if h.Args == nil {
		return strings.TrimSpace(h.Command)
	}
	var words []string
	for _, word := range append([]string{h.Command}, h.Args...) {
		parts := strings.Split(word, "${"+trust.ProjectVariable+"}")
		for i, part := range parts {
			parts[i] = textx.ShellWord(part)
		}
		words = append(words, strings.Join(parts, `"$`+trust.ProjectVariable+`"`))
	}
	return strings.Join(words, " ")
}

// hook is one shell line for one event.
type hook struct {
	event     event
	matcher   matcher
	condition *permissions.Condition // or nil
	command   string
	timeout   time.Duration
	async     bool
	// source is its file, and project the folder that it knows as the project's.
	source, project string
	// ofProject says that the file is a project's, and not in the user's home.
	ofProject bool
	// trust is nil for the user's own.
	trust *trust.Item
}

// Set is the hooks of a workspace. It never changes.
type Set struct {
	hooks []*hook
	found []userfiles.Found
	// unread are the files that may hold guards and cannot be read. While there is one, every call asks.
	unread []string
}

// Load reads the hooks of the settings, and enters those that need trust in the ledger. Root is the repository's.
// It fails only if the user's own cannot be read, since they may be guards.
func Load(files []settings.Hooks, ledger *trust.Ledger, root string) (_ *Set, warnings []string, _ error) {
	set := &Set{}
	for _, file := range files {
		r := reader{file: file, project: cmp.Or(file.Dir, root)}
		if err := r.read(); err != nil && !file.NeedsTrust {
			return nil, nil, fmt.Errorf("%s: %w", file.Source, err)
		} else if err != nil {
			r.hooks = nil
			if strings.Contains(jsonx.FoldKey(string(file.Written)), jsonx.FoldKey(string(beforeCall))) {
				set.unread = append(set.unread, file.Source)
				err = fmt.Errorf("%w; every call asks until you correct it and /reload", err)
			}
			r.passOver("hooks", err, true)
		}
		if file.NeedsTrust && len(r.hooks) > 0 {
			item := ledger.Add(r.request())
			for _, h := range r.hooks {
				h.trust = item
			}
		}
		set.hooks = append(set.hooks, r.hooks...)
		set.found = append(set.found, r.found...)
		warnings = append(warnings, userfiles.About(file.Source, r.notes[:min(len(r.notes), maxNotes)])...)
	}
	return set, warnings, nil
}

// Without returns a set with no hook, which lists the files as passed over.
func Without(files []settings.Hooks, why string) *Set {
	set := &Set{}
	for _, file := range files {
		set.found = append(set.found, userfiles.Found{Path: file.Source, Holds: "hooks", PassedOver: why})
	}
	return set
}

// Found lists the hooks that do not run, and the files of the user's own that do.
func (s *Set) Found() []userfiles.Found { return s.found }

// StrayGuards warns of each guard whose matcher misses what it seems to be for. Tools are those that are no MCP server's.
func (s *Set) StrayGuards(tools []string) (warnings []string) {
	names := slices.Clone(tools)
	for _, own := range tools {
		names = append(names, toolname.InClaudeCode(own)...)
	}
	for _, h := range s.hooks {
		if h.event != beforeCall {
			continue
		}
		for _, stray := range h.matcher.strays(names) {
			const format = `%s: the matcher %.60q guards nothing, since no tool has that name: write names, as in Edit|Write, and put a rule such as Bash(git *) in "if"`
			if line := fmt.Sprintf(format, h.source, stray); len(warnings) < maxNotes && !slices.Contains(warnings, line) {
				warnings = append(warnings, line)
			}
		}
	}
	return warnings
}

func (s *Set) has(wanted ...event) bool {
	return slices.ContainsFunc(s.hooks, func(h *hook) bool { return slices.Contains(wanted, h.event) })
}

// maxNotes bounds the warnings about one file.
const maxNotes = 10

// reader takes the hooks of one file.
type reader struct {
	file    settings.Hooks
	project string

	hooks []*hook
	lines []string // one for each, for the user
	found []userfiles.Found
	notes []string
}

func (r *reader) read() error {
	var written map[string][]group
	if err := json.Unmarshal(r.file.Written, &written, jsonx.Options, json.MatchCaseInsensitiveNames(true)); err != nil {
		place := ""
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			place = strings.ReplaceAll(string(wrong.JSONPointer), "/", ".")
		}
		return fmt.Errorf(`hooks%.200s has the wrong shape: write {"Stop": [{"hooks": [{"type": "command", "command": "...", "timeout": 60}]}]}`, place)
	}
	for _, note := range userfiles.UnknownKeys[map[string][]group](r.file.Written) {
		r.notes = append(r.notes, "hooks: "+note)
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		e, err := eventNamed(name)
		if err != nil && len(written[name]) > 0 {
			r.passOver(fmt.Sprintf("the hooks for %.60s", name), err, !slices.Contains(strings.Fields(otherEvents), name))
			continue
		}
		for _, g := range written[name] {
			r.addGroup(e, g)
		}
		if len(r.hooks) > maxHooks {
			return fmt.Errorf("it has more than %d hooks: remove some", maxHooks)
		}
	}
	if !r.file.NeedsTrust && len(r.hooks) > 0 {
		r.found = append(r.found, userfiles.Found{Path: r.file.Source, Holds: "hooks"})
	}
	return nil
}

func eventNamed(name string) (event, error) {
	var names []string
	for _, e := range events {
		if jsonx.FoldKey(string(e)) == jsonx.FoldKey(name) {
			return e, nil
		}
		names = append(names, string(e))
	}
	return "", errors.New("midturn has no such event: it has " + strings.Join(names, ", "))
}

func (r *reader) addGroup(e event, g group) {
	m, err := parseMatcher(g.Matcher)
	if err != nil && e != beforeCall {
		r.passOver("hooks for "+string(e), err, true)
		return
	}
	if err != nil {
		r.notes = append(r.notes, fmt.Sprintf("a guard runs for every call: %v", err))
	}
	for _, written := range g.Hooks {
		h := &hook{event: e, matcher: m, source: r.file.Source, project: r.project, ofProject: r.file.Dir != ""}
		if err := h.set(written); errors.Is(err, errCondition) && e == beforeCall {
			r.notes = append(r.notes, fmt.Sprintf("a guard runs for every call that its matcher picks: %v", err))
		} else if err != nil {
			r.passOver("a hook for "+string(e), err, e == beforeCall || !errors.Is(err, errNoShellLine) || !r.file.NeedsTrust)
			continue
		}
		r.hooks = append(r.hooks, h)
		when := strings.Join(slices.DeleteFunc([]string{string(e), g.Matcher, written.If}, func(s string) bool { return s == "" }), " ")
		r.lines = append(r.lines, when+": "+h.command)
	}
}

var (
	errNoShellLine = errors.New(`only the type "command" is run`)
	errCondition   = errors.New(`its "if" cannot be used`)
)

func (h *hook) set(written handler) error {
	h.command = written.line()
	h.async = written.Async
	h.timeout = cmp.Or(time.Duration(min(written.Timeout, math.MaxInt32)*float64(time.Second)), h.event.timeout())
	switch {
	case !strings.EqualFold(cmp.Or(written.Type, "command"), "command"):
		return fmt.Errorf("%w, and not %.40q", errNoShellLine, written.Type)
	case strings.TrimSpace(written.Command) == "":
		return errors.New(`it has no "command"`)
	case written.Timeout < 0:
		return errors.New(`"timeout" must be a number of seconds above 0`)
	case written.If == "":
		return nil
	case !h.event.isOfCall():
		return errors.New(`"if" is only for the events of a call`)
	}
	condition, err := permissions.ParseCondition(written.If, h.project)
	if err != nil {
		return fmt.Errorf("%w: %w", errCondition, err)
	}
	h.condition = condition
	return nil
}

func (r *reader) passOver(what string, why error, warns bool) {
	note := fmt.Sprintf("ignored %s: %v", what, why)
	r.found = append(r.found, userfiles.Found{Path: r.file.Source, Holds: "hooks", PassedOver: note})
	if warns {
		r.notes = append(r.notes, note)
	}
}

func (r *reader) request() trust.Request {
	request := trust.Request{Path: r.file.Source, Holds: "hooks", Lines: r.lines, Project: r.project}
	for _, h := range r.hooks {
		request.Commands = append(request.Commands, h.command)
		request.Unshown = append(request.Unshown, fmt.Sprint(h.async))
	}
	return request
}
