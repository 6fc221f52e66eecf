package permissions

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/userfiles"
	"github.com/midturn/midturn/llm"
)

// savedName is the file of the agent directory that holds a [savedRules].
const savedName = "permissions.json"

// savedRules holds the allow rules of each project, by the real path of its working folder.
type savedRules map[string][]string

// Suggest returns the narrowest rule that allows a call of this session. ok is false unless
// the rules make the call ask now, and would let it run once that one is saved.
func (g *Guard) Suggest(s *midturn.Session, call llm.Call) (rule string, ok bool) {
	p, err := g.current()
	if err != nil {
		return "", false
	}
	rule, ok = p.suggest(g.inCheckout(g.actionOf(s, call)))
	if !ok || g.options.Secrets.In(rule) {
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
	tree, err := userfiles.ParseJSON(path)
	if err != nil {
		return err
	}
	if err := tree.Patch(patchToAdd(saved, project, rule)); err != nil {
		return err
	}
	tree.Format()
	return userfiles.Replace(path, tree.Pack())
}

// patchToAdd returns the JSON Patch that adds a rule. A patch leaves the user's comments in place.
func patchToAdd(saved savedRules, project, rule string) []byte {
	at := jsontext.Pointer("").AppendToken(project)
	value := string(jsonx.AppendString(nil, rule))
	if len(saved[project]) > 0 {
		at = at.AppendToken("-")
	} else {
		value = "[\n" + value + "\n]"
	}
	return fmt.Appendf(nil, `[{"op": "add", "path": %s, "value": %s}]`, jsonx.AppendString(nil, string(at)), value)
}

// readSaved returns the rules for the working folder. The file's name invites the lists of settings.json, so those count too.
func (r *Rules) readSaved() (rules settings.Permissions, warnings []string, _ error) {
	var saved savedRules
	rules.Source = filepath.Join(r.options.AgentDir, savedName)
	warnings, err := userfiles.CheckJSON(rules.Source, &saved)
	if err != nil || len(saved) == 0 {
		return rules, nil, err
	}
	here := []string{r.options.Dir, userfiles.RealPath(r.options.Dir)}
	lists := map[string]*[]string{"deny": &rules.Deny, "allow": &rules.Allow, "ask": &rules.Ask}
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		folder := filepath.Clean(userfiles.ExpandHome(key))
		if list := lists[strings.ToLower(key)]; list != nil {
			*list = append(*list, saved[key]...)
		} else if slices.Contains(here, folder) {
			rules.Allow = append(rules.Allow, saved[key]...)
		} else if !strings.ContainsAny(key, `/\`) || strings.HasPrefix(key, ".") {
			warnings = append(warnings, fmt.Sprintf("%s: ignored %.200q: a key is the full path of a working folder, or deny, allow or ask", rules.Source, key))
		}
	}
	return rules, warnings, nil
}
