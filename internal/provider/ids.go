package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// IDs gives the calls of one conversation ids that its provider accepts, each
// used once. The same conversation always gets the same ids.
type IDs struct {
	used    map[string]bool
	renamed map[string]string // the latest call with each stored id, if it goes by another
}

// Call returns the id to send for a call. It keeps the stored one if that is acceptable and new.
func (ids *IDs) Call(stored string, acceptable bool) string {
	if ids.used == nil {
		ids.used, ids.renamed = map[string]bool{}, map[string]string{}
	}
	id := stored
	if ids.used[id] || !acceptable || id == "" {
		id = shortID(ids.Result(stored)) // go on from the last name, so that many repeats stay cheap
		for ids.used[id] {
			id = shortID(id)
		}
		ids.renamed[stored] = id
	} else {
		delete(ids.renamed, stored)
	}
	ids.used[id] = true
	return id
}

// Result returns the id to send for the result of a call.
func (ids *IDs) Result(stored string) string {
	if id, ok := ids.renamed[stored]; ok {
		return id
	}
	return stored
}

// shortID derives nine letters and digits, which every provider accepts.
func shortID(from string) string {
	sum := sha256.Sum256([]byte(from))
	id := sum[:9]
	for i, b := range id {
		id[i] = alphanumerics[int(b)%len(alphanumerics)]
	}
	return string(id)
}

// PlainID reports whether id has at most 40 letters, digits, _ and -, as all but Mistral accept.
func PlainID(id string) bool {
	return len(id) <= 40 && strings.Trim(id, alphanumerics+"_-") == ""
}

// FitID reports whether a model accepts id. One that it wrote itself goes back as it came,
// except to Mistral's, whose template wants nine letters and digits whatever its server gave out.
func FitID(id string, own, mistral bool) bool {
	if mistral {
		return len(id) == 9 && strings.Trim(id, alphanumerics) == ""
	}
	return own || PlainID(id)
}

// SessionKey stands for a session's id, which may name a person, wherever a provider
// is to know the session again. Without an id there is no key.
func SessionKey(id string) string {
	if id == "" {
		return ""
	}
	sum := sha256.Sum256([]byte("midturn session " + id))
	return hex.EncodeToString(sum[:16])
}
