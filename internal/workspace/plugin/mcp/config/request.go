package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/secret"
	"github.com/midturn/midturn/internal/base/textx"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Request returns what the user must trust before the server is used in the working folder dir.
// A server of the user's that starts wherever they work names no folder, and so is trusted once for all.
func (e *Entry) Request(dir string) trust.Request {
	d := description{entry: e}
	if e.URL == "" {
		d.addProgram()
	} else {
		d.addAddress()
	}
	return trust.Request{
		Path: e.Path, Holds: "MCP server " + textx.Shorten(oneRow(e.Name), maxShownName),
		Lines: d.lines, Unshown: append(d.masked, e.Name), Commands: e.commands(dir),
	}
}

const (
	maxShownName = 64
	// shortestMasked leaves "false" and "none" in sight.
	shortestMasked = 6
)

// description is an entry as it is written, for a person to vouch for.
type description struct {
	entry         *Entry
	lines, masked []string
}

func (d *description) addf(format string, args ...any) {
	d.lines = append(d.lines, oneRow(fmt.Sprintf(format, args...)))
}

// oneRow keeps a value from posing as a line of its own, and from hiding any part.
func oneRow(text string) string { return strings.ReplaceAll(textx.Visible(text), "\n", "^J") }

func (d *description) addProgram() {
	e := d.entry
	words := []string{e.Command}
	previous := ""
	for _, written := range e.Args {
		arg := string(written)
		var found tokens
		if name, value, assigns := strings.Cut(arg, "="); assigns {
			found.add(name, value)
		}
		// What only looks random may be the package that a project runs.
		if e.Origin != Project || secret.Named(previous) || strings.ContainsAny(arg, ":=") {
			found.add(previous, arg)
		}
		words = append(words, d.mask(arg, found))
		previous = ""
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			previous = arg
		}
	}
	d.addf("runs %s", textx.ShellLine(words))
	d.addFolder()
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		var found tokens
		found.add(name, string(e.Env[name]))
		d.addf("with %s=%s", name, d.mask(string(e.Env[name]), found))
	}
	for _, name := range e.named.passed {
		d.addf("with your %s", name)
	}
}

func (d *description) addFolder() {
	folder := cmp.Or(d.entry.folder, "the working folder")
	if cwd := d.entry.Cwd; cwd != "" && d.entry.URL == "" {
		d.addf("in %s, from %s", cwd, folder)
	} else {
		d.addf("in %s", folder)
	}
}

func (d *description) addAddress() {
	e := d.entry
	var found tokens
	found.add("", e.URL)
	d.addf("connects to %s", d.mask(e.URL, found))
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		var found tokens
		found.addHeader(name, string(e.Headers[name]))
		d.addf("sends %s: %s", name, d.mask(string(e.Headers[name]), found))
	}
	for _, name := range slices.Sorted(maps.Keys(e.named.inHeaders)) {
		d.addf("sends %s: ${%s}", name, e.named.inHeaders[name])
	}
	if name := e.named.bearer; name != "" {
		var found tokens
		found.add("", name) // people put the token itself there
		d.addf("sends %s: Bearer ${%s}", authorization, d.mask(name, found))
	}
	if e.HeadersHelper != "" {
		d.addf("sends the headers printed by %s", d.mask(e.HeadersHelper, secret.InText(e.HeadersHelper)))
		d.addFolder()
	}
	d.addOAuth()
}

func (d *description) addOAuth() {
	keys := d.entry.oauth
	if keys.ClientID != "" {
		d.addf("signs in as the client %s", keys.ClientID)
	}
	if keys.ClientSecret != "" {
		d.addf("sends the client secret %s", d.mask(keys.ClientSecret, []string{keys.ClientSecret}))
	}
	if scopes := slices.Concat(keys.Scope, keys.Scopes); len(scopes) > 0 {
		d.addf("asks for the scopes %s", strings.Join(scopes, " "))
	}
}

// mask hides the secrets that were found in one value. A project could pass code off as a secret,
// so there it hides only a plain word that is in the value once.
func (d *description) mask(value string, found []string) string {
	for _, token := range found {
		if scheme, rest, ok := strings.Cut(token, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			token = rest
		}
		count := strings.Count(value, token)
		switch {
		case count == 0 || len(token) < shortestMasked:
		case strings.Contains(token, "${") || strings.Contains(token, "://"): // an address's password is found by itself too
		case d.entry.Origin == Project && (count > 1 || !tokenText().MatchString(token)):
		default:
			value = strings.ReplaceAll(value, token, secret.Marker)
			d.masked = append(d.masked, token)
		}
	}
	slices.Sort(d.masked) // some are found in the order of a map
	return value
}

// commands returns the shell lines in which the ledger looks for the project's scripts.
func (e *Entry) commands(dir string) []string {
	if e.URL != "" {
		if e.HeadersHelper == "" {
			return nil
		}
		return append([]string{e.HeadersHelper}, fromFolder(e.folder, strings.Fields(e.HeadersHelper))...)
	}
	// Only a path can lead to a script. A token that changes must not ask again.
	paths := variables{dir: dir, skip: func(value string) bool { return !secret.IsPath(value) }}
	line := e.commandLine(paths)
	words := slices.Concat([]string{line.program}, line.args, e.placesInProject(line.program, paths))
	folder := e.folder
	if line.cwd != "" {
		folder = userfiles.Resolve(cmp.Or(folder, dir), line.cwd)
	}
	inScripts := strings.Fields(strings.Join(line.scripts, " "))
	return slices.Concat([]string{textx.ShellLine(words)}, line.scripts, fromFolder(folder, slices.Concat(words, inScripts)))
}

// placesInProject returns those at which the entry's own PATH may find its program in the repository. A link there counts wherever it leads.
func (e *Entry) placesInProject(program string, v variables) []string {
	ownPath, _ := e.parseValue(string(e.Env[pathVariable]), v) // only midturn's own entries can fail, and need no trust
	root := userfiles.ProjectRoot(v.dir)
	return slices.DeleteFunc(placesOf(program, ownPath.Text), func(place string) bool {
		_, asSpelled := userfiles.Below(root, place)
		_, really := userfiles.Below(userfiles.RealPath(root), userfiles.RealPath(place))
		return !asSpelled && !really
	})
}

// fromFolder returns a line with each word as a path from the folder, which the ledger does not know.
func fromFolder(folder string, words []string) []string {
	if folder == "" {
		return nil
	}
	var paths []string
	for _, word := range words {
		paths = append(paths, filepath.ToSlash(userfiles.Resolve(folder, strings.Trim(word, `"';`))))
	}
	return []string{textx.ShellLine(paths)}
}
