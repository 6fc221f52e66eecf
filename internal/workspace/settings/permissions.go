package settings

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Permissions holds rules as they were written. The package permissions gives them meaning.
type Permissions struct {
	// Source names where they were written, for errors.
	Source           string
	Deny, Allow, Ask []string
}

// UnmarshalJSON is stricter than for other settings, since a rule that is dropped
// lets a call run: an unknown key is an error, and a repeated key adds to the first.
func (p *Permissions) UnmarshalJSON(data []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewReader(data), jsonx.Options)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New(`must be an object, such as {"ask": ["bash"]}`)
	}
	lists := map[string]*[]string{"deny": &p.Deny, "allow": &p.Allow, "ask": &p.Ask}
	for decoder.PeekKind() == '"' {
		key, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		name := key.String()
		list := lists[strings.ToLower(name)]
		if list == nil {
			return fmt.Errorf("%.40q is not one of its lists, which are deny, allow and ask", name)
		}
		var rules []string
		value, err := decoder.ReadValue()
		if err != nil || value.Kind() != '[' || jsonx.Unmarshal(value, &rules) != nil {
			return fmt.Errorf(`%s must be a list of strings, such as ["bash(git push *)"]`, name)
		}
		*list = append(*list, rules...)
	}
	return nil
}

// addPermissions takes the rules of the file at path. Only a trusted file may allow.
func (s *Settings) addPermissions(f *settingsFile, path string, trusted bool) (notes []string) {
	p := f.Permissions
	p.Source = path
	if !trusted && len(p.Allow) > 0 {
		p.Allow = nil
		notes = append(notes, "ignored permissions.allow: only the agent directory's "+settingsName+" may set it")
	}
	if len(slices.Concat(p.Deny, p.Allow, p.Ask)) > 0 {
		s.Permissions = append(s.Permissions, p)
	}
	if len(slices.Concat(f.StrayPermission, f.StrayDeny, f.StrayAsk)) > 0 {
		notes = append(notes, `ignored rules outside permissions: write them as "permissions": {"deny": [...], "ask": [...]}`)
	}
	return notes
}
