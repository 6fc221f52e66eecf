package permissions

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/llm"
)

// savedName is the file of the agent directory that holds a [savedRules].
const savedName = "permissions.json"

// savedRules holds the allow rules of each project, by the real path of its working folder.
type savedRules map[string][]string

// Suggest returns the narrowest rule that allows a call. ok is false unless
// the rules make the call ask now, and would let it run once that one is saved.
func (r *Rules) Suggest(call llm.Call) (rule string, ok bool) {
	p, err := r.current()
	if err != nil {
		return "", false
	}
	rule, ok = p.suggest(readAction(r.options.Dir, call))
	if !ok || r.options.Secrets.In(rule) {
		return "", false
	}
	return rule, true
}

// Save keeps an allow rule for this project. It holds from the next call on, in every process.
func (r *Rules) Save(rule string) error {
	parsed, err := parseRule(rule)
	if err == nil {
		err = userfiles.Update(r.options.AgentDir, savedName, func(path string) error { return r.addTo(path, parsed.text) })
	}
	if err != nil {
		return fmt.Errorf("cannot save the rule %.200q: %w", rule, err)
	}
	return nil
}

func (r *Rules) addTo(path, rule string) error {
	var saved savedRules
	if err := userfiles.ReadJSON(path, &saved); err != nil {
		return err
	}
	project := userfiles.RealPath(r.options.Dir)
	if strings.ContainsRune(project, unicode.ReplacementChar) { // the file could not be read again
		return fmt.Errorf("the name of %q is not UTF-8: rename the folder", project)
	}
	if slices.Contains(saved[project], rule) {
		return nil
	}
	if saved == nil {
		saved = savedRules{}
	}
	saved[project] = append(saved[project], rule)
	data, err := json.Marshal(saved, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return userfiles.Replace(path, append(data, '\n'))
}

func (r *Rules) readSaved() (settings.Permissions, error) {
	var saved savedRules
	path := filepath.Join(r.options.AgentDir, savedName)
	err := userfiles.ReadJSON(path, &saved)
	return settings.Permissions{Source: path, Allow: saved[userfiles.RealPath(r.options.Dir)]}, err
}
