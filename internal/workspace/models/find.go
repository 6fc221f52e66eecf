package models

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/provider/rules"
	"github.com/midturn/midturn/llm"
)

// search finds a model by its name among the providers that are ready: in
// models.json, then in the catalog, and then by a word of the name.
func (r *Registry) search(name string, keyGiven bool) (*source, string) {
	for _, s := range r.sources {
		if e := findEntry(s.configured.Models, name); e != nil {
			return s, e.ID
		}
	}
	if keyGiven { // it is not for whichever provider happens to have a key of its own
		return nil, ""
	}
	for _, find := range finders {
		for _, s := range r.sources {
			if r.ready(s) && !s.ByName {
				if e := find(r.entries(s), name); e != nil {
					return s, e.ID
				}
			}
		}
	}
	return nil, ""
}

// chooseUnready finds the provider of a model that none of those that are ready lists:
// its key is missing, or the model is newer than the catalog.
func (r *Registry) chooseUnready(name string, c Choice) (*source, string, error) {
	family := rules.FamilyOf(name)
	maker := r.maker(family)
	if maker != nil && family.Closed && r.ready(maker) {
		return maker, name, nil
	}
	for _, s := range r.sources {
		if list := r.entries(s); findEntry(list, name) != nil || findDated(list, name) != nil {
			return s, name, nil
		}
	}
	for _, s := range r.sources { // a server that the environment names has models of its own
		if !s.Keyless && s.movedTo(r.opts.Getenv) != "" && (c.APIKey != "" || r.ready(s)) {
			return s, name, nil
		}
	}
	if maker != nil && (family.Closed || c.APIKey == "" && r.ready(maker)) { // an open model may as well be a local one
		return maker, name, nil
	}
	return nil, "", fmt.Errorf("unknown model %q: see --list-models, or name it with its provider, as in --model ollama/%s", name, name)
}

// maker returns the provider that a bare name of this family means, if any. It prefers one that is ready.
func (r *Registry) maker(family rules.Family) (unready *source) {
	for _, s := range r.sources {
		if family.Bare && s.makes(family) && !s.ByName {
			if r.ready(s) {
				return s
			}
			unready = cmp.Or(unready, s)
		}
	}
	return unready
}

func (r *Registry) unknownProvider(name string) error {
	return fmt.Errorf("unknown provider %q: see --list-models, give its address with --base-url, or add it to %s", name, r.modelsPath)
}

// lookUp returns what is known of one of a provider's models.
func (r *Registry) lookUp(s *source, id string, level llm.Thinking, useCatalog bool) entry {
	e := findEntry(s.configured.Models, id)
	if e == nil && useCatalog {
		e = findAny(r.entries(s), id)
	}
	if e == nil {
		return s.guess(id, level)
	}
	return *e
}

// finders are the ways to find a model by a name, surest first. Each returns nil for none.
var finders = []func([]entry, string) *entry{findEntry, findDated, findWord}

func findAny(list []entry, name string) *entry {
	for _, find := range finders {
		if e := find(list, name); e != nil {
			return e
		}
	}
	return nil
}

func findEntry(list []entry, id string) *entry {
	exact := first(list, func(e entry) bool { return e.ID == id })
	return cmp.Or(exact, first(list, func(e entry) bool { return strings.EqualFold(e.ID, id) }))
}

// findDated finds "claude-haiku-4-5-20251001" for "claude-haiku-4-5".
func findDated(list []entry, id string) *entry {
	return first(list, func(e entry) bool {
		date, ok := strings.CutPrefix(e.ID, id+"-")
		return ok && len(date) == len("20060102") && strings.Trim(date, "0123456789") == ""
	})
}

// findWord finds a model by a word such as "sonnet": the last by id, which tends
// to be the newest. A name with more than letters is never stretched to another.
func findWord(list []entry, word string) (found *entry) {
	for i, e := range list {
		words := strings.FieldsFunc(strings.ToLower(e.ID+" "+e.Name), func(r rune) bool { return r < 'a' || r > 'z' })
		if slices.Contains(words, strings.ToLower(word)) && e.ID > value(found).ID {
			found = &list[i]
		}
	}
	return found
}

func first(list []entry, wanted func(entry) bool) *entry {
	if i := slices.IndexFunc(list, wanted); i >= 0 {
		return &list[i]
	}
	return nil
}
