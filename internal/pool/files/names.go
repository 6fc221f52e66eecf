package files

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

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

// ids returns those of the folder's sessions after one, in order.
// A name is never another id's, so each is looked up once, which keeps a page of a large folder quick.
func (s *Store) ids(after string) (ids []string, _ error) {
	folder, err := os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)

	s.naming.Lock()
	defer s.naming.Unlock()
	ids = make([]string, len(names))
	onEveryCore(len(names), func(i int) {
		if ids[i] = s.named[names[i]]; ids[i] == "" {
			ids[i] = s.idOf(names[i])
		}
	})
	s.named = make(map[string]string, len(names))
	for i, name := range names {
		s.named[name] = ids[i]
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id <= after })
	slices.Sort(ids)
	return ids, err
}

// idOf returns the id that has a file of this name, or "". Only the header has one that [Name] has changed.
func (s *Store) idOf(name string) string {
	if len(name) <= suffix || filepath.Ext(name) != extension {
		return ""
	}
	if id := name[:len(name)-suffix]; Name(id) == name {
		return id
	}
	if header := transcript.HeaderOf(filepath.Join(s.dir, name)); header != nil && Name(header.ID) == name {
		return header.ID
	}
	return ""
}

// onEveryCore calls do with each number below n.
func onEveryCore(n int, do func(i int)) {
	var next atomic.Int64
	var working sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		working.Go(func() {
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				do(int(i))
			}
		})
	}
	working.Wait()
}
