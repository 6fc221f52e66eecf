package models

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/llm"
)

// search finds a model by its name among the providers that are ready: in
// models.json, then in the catalog, and then by a word of the name.
func (r *Registry) search(name string, keyGiven bool) (*source, string) {
	for _, s := range r.sources {
		if e, ok := findEntry(s.configured.Models, name); ok {
			return s, e.ID
		}
	}
	if keyGiven { // it is not for whichever provider happens to have a key of its own
		return nil, ""
	}
	for _, find := range finders() {
		for _, s := range r.sources {
			if r.ready(s) && !s.byName {
				if e, ok := find(r.entries(s), name); ok {
					return s, e.ID
				}
			}
		}
	}
	return nil, ""
}

// chooseUnready finds the provider whose key a model lacks.
func (r *Registry) chooseUnready(name string, c Choice) (*source, string, error) {
	for _, s := range r.sources {
		_, exact := findEntry(r.entries(s), name)
		if _, dated := findDated(r.entries(s), name); exact || dated {
			return s, name, nil
		}
	}
	for _, s := range r.sources { // a server that the environment names has models of its own
		if !s.keyless && s.movedTo(r.opts.Getenv) != "" && (c.APIKey != "" || r.ready(s)) {
			return s, name, nil
		}
	}
	return nil, "", fmt.Errorf("unknown model %q: see --list-models, or name it with its provider, as in --model ollama/%s", name, name)
}

func (r *Registry) unknownProvider(name string) error {
	return fmt.Errorf("unknown provider %q: see --list-models, give its address with --base-url, or add it to %s", name, r.modelsPath)
}

// lookUp returns what is known of one of a provider's models. One that is not
// listed is taken to think if its name asks for a level, or is that of a family that does.
func (r *Registry) lookUp(s *source, id string, level llm.Thinking, useCatalog bool) entry {
	if e, ok := findEntry(s.configured.Models, id); ok {
		return e
	}
	if useCatalog {
		for _, find := range finders() {
			if e, ok := find(r.entries(s), id); ok {
				return e
			}
		}
	}
	e := unlisted(id)
	if s.api != "" && isNewerFlagship(id) {
		e.Reasoning = new(true)
		if s.api != anthropicAPI {
			e.Levels = map[llm.Thinking]*string{llm.ThinkingOff: nil, llm.ThinkingMinimal: nil}
		}
	}
	if level != "" {
		e.Reasoning = new(true)
		if level == llm.ThinkingXHigh || level == llm.ThinkingMax {
			e.Levels = map[llm.Thinking]*string{level: new(string(level))}
		}
	}
	return e
}

// finders lists the ways to find a model by a name, surest first.
func finders() []func([]entry, string) (entry, bool) {
	return []func([]entry, string) (entry, bool){findEntry, findDated, findWord}
}

func findEntry(list []entry, id string) (entry, bool) {
	i := slices.IndexFunc(list, func(e entry) bool { return e.ID == id })
	if i < 0 {
		i = slices.IndexFunc(list, func(e entry) bool { return strings.EqualFold(e.ID, id) })
	}
	if i < 0 {
		return entry{}, false
	}
	return list[i], true
}

// findDated finds "claude-haiku-4-5-20251001" for "claude-haiku-4-5".
func findDated(list []entry, id string) (entry, bool) {
	for _, e := range list {
		if date, ok := strings.CutPrefix(e.ID, id+"-"); ok && len(date) == len("20060102") && strings.Trim(date, "0123456789") == "" {
			return e, true
		}
	}
	return entry{}, false
}

// findWord finds a model by a word such as "sonnet": the last by id, which tends
// to be the newest. A name with more than letters is never stretched to another.
func findWord(list []entry, word string) (found entry, ok bool) {
	for _, e := range list {
		words := strings.FieldsFunc(strings.ToLower(e.ID+" "+e.Name), func(r rune) bool { return r < 'a' || r > 'z' })
		if slices.Contains(words, strings.ToLower(word)) && e.ID > found.ID {
			found, ok = e, true
		}
	}
	return found, ok
}
