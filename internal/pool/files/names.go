package files

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/core/transcript"
)

const (
	extension = ".jsonl"
	// suffix is the length of what [Name] adds to an id.
	suffix = len("_") + 16 + len(extension)
)

// Name returns that of a session's file. It ends with a hash, since file systems
// merge ids that differ in case and refuse names such as "a:b" and "nul".
func Name(id string) string {
	sum := sha256.Sum256([]byte(id))
	return dashes.Replace(id) + "_" + hex.EncodeToString(sum[:8]) + extension
}

var dashes = strings.NewReplacer(".", "-", ":", "-")

// ids returns those of the folder's sessions after one, in order. Most can be told
// from their files' names, which is what keeps a page of a large folder quick.
func (s *Store) ids(after string) (ids []string, _ error) {
	folder, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	var last string
	for _, name := range names {
		if len(name) <= suffix || filepath.Ext(name) != extension {
			continue
		}
		last = s.idOf(name, last)
		if last > after {
			ids = append(ids, last)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// idOf returns the id that has a file of this name, or "". Its neighbour's id is a hint.
func (s *Store) idOf(name, neighbour string) string {
	readable := name[:len(name)-suffix]
	for _, id := range []string{punctuate(readable, neighbour), readable} {
		if Name(id) == name {
			return id
		}
	}
	header := transcript.HeaderOf(filepath.Join(s.dir, name))
	if header == nil || Name(header.ID) != name {
		return ""
	}
	return header.ID
}

// punctuate replaces the dashes of a name with the dashes, dots and colons of another id.
func punctuate(readable, like string) string {
	id := []byte(readable)
	for i, c := range id {
		if c != '-' {
			continue
		}
		if at := strings.IndexAny(like, "-.:"); at >= 0 {
			id[i], like = like[at], like[at+1:]
		}
	}
	return string(id)
}
