package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

const commandTimeout = time.Minute // a password manager may ask to be unlocked

// source is a provider: a built-in service, an entry of models.json, or both.
type source struct {
	service
	configured providerEntry
	login      login
	loginKey   atomic.Pointer[string] // what the login's command printed
}

// secret is a key or a header's value, which may have to be fetched.
type secret struct {
	text    string // the value, or the command that prints it
	command bool
	where   string                  // for a message: the place that the user set it
	cache   *atomic.Pointer[string] // if not nil, the command runs until it has worked once
}

// getenv looks a variable up for one provider, whose login may bring its own.
func (r *Registry) getenv(s *source) func(string) string {
	return func(name string) string { return strings.TrimSpace(cmp.Or(s.login.Env[name], r.opts.Getenv(name))) }
}

// key finds a provider's key, in Pi's order. It is zero if nothing names one.
func (r *Registry) key(s *source, flag string) (secret, error) {
	getenv := r.getenv(s)
	switch {
	case flag != "":
		return secret{text: flag, where: "--api-key"}, nil
	case s.login.Key != "":
		key, err := parseSecret(s.login.Key, fmt.Sprintf("the key for %q in %s", s.id, r.authPath), getenv)
		key.cache = &s.loginKey
		return key, err
	case s.configured.APIKey != "":
		return parseSecret(s.configured.APIKey, fmt.Sprintf("the apiKey of %q in %s", s.id, r.modelsPath), getenv)
	}
	for name := range strings.FieldsSeq(s.keyVars) {
		if key := getenv(name); key != "" {
			return secret{text: key, where: name}, nil
		}
	}
	return secret{}, nil
}

// needsKey reports whether a provider is sure to refuse a request that has none.
func (r *Registry) needsKey(s *source) bool {
	return !s.keyless && s.configured.BaseURL == "" && len(s.configured.Headers) == 0 && s.movedTo(r.opts.Getenv) == ""
}

// ready reports whether a provider has its key, or can do without.
func (r *Registry) ready(s *source) bool {
	key, err := r.key(s, "")
	return err == nil && (key.text != "" || !r.needsKey(s))
}

// howToSetKey completes a sentence that says that a key is missing.
func (r *Registry) howToSetKey(s *source) string {
	if name, _, _ := strings.Cut(s.keyVars, " "); name != "" {
		return "set " + name + ", or pass --api-key"
	}
	return "pass --api-key, name the --provider whose key to send, or set an apiKey in " + r.modelsPath
}

// parseSecret reads a value of models.json or auth.json: "!command", or text in
// which $NAME and ${NAME} are variables, and $$ and $! stand for $ and !.
func parseSecret(text, where string, getenv func(string) string) (secret, error) {
	if command, ok := strings.CutPrefix(text, "!"); ok {
		return secret{text: command, command: true, where: where}, nil
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if out.WriteString(before); !found {
			return secret{text: out.String(), where: where}, nil
		}
		var name string
		switch name, text = cutVariable(rest); {
		case name != "" && getenv(name) != "":
			out.WriteString(getenv(name))
		case name != "" && name != strings.ToUpper(name): // perhaps part of a key, so it is not repeated
			return secret{}, fmt.Errorf("%s names a variable that is not set: set it, or write a plain $ as $$", where)
		case name != "":
			return secret{}, fmt.Errorf("%s needs %s, which is not set: set it", where, name)
		case strings.HasPrefix(rest, "$") || strings.HasPrefix(rest, "!"):
			out.WriteByte(rest[0])
			text = rest[1:]
		default:
			out.WriteByte('$')
		}
	}
}

// cutVariable takes NAME or {NAME} off the start of text, if it is there.
func cutVariable(text string) (name, rest string) {
	const digits, letters = "0123456789", "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	inner, braced := strings.CutPrefix(text, "{")
	rest = strings.TrimLeft(inner, letters+digits)
	name = inner[:len(inner)-len(rest)]
	closed := true
	if braced {
		rest, closed = strings.CutPrefix(rest, "}")
	}
	if name == "" || !closed || strings.ContainsAny(name[:1], digits) {
		return "", text
	}
	return name, rest
}

// fetch returns the value. An error repeats neither the command nor its output, which may be secret.
func (s secret) fetch(ctx context.Context) (string, error) {
	if !s.command {
		return s.text, nil
	}
	if s.cache != nil && s.cache.Load() != nil {
		return *s.cache.Load(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	shell, flag := "sh", "-c"
	if runtime.GOOS == "windows" {
		shell, flag = "cmd", "/C"
	}
	cmd := exec.CommandContext(ctx, shell, flag, s.text)
	cmd.WaitDelay = 100 * time.Millisecond // an agent that it starts may hold its output open
	out, err := cmd.Output()
	text := strings.TrimSpace(string(out))
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if err == nil && text == "" {
		err = errors.New("it printed nothing")
	}
	if err != nil {
		return "", fmt.Errorf("the command for %s failed (%w): run it in a shell to see why", s.where, cmp.Or(ctx.Err(), err))
	}
	if s.cache != nil {
		s.cache.Store(&text)
	}
	return text, nil
}
