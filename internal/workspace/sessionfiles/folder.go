// Package sessionfiles knows where a working folder's session files are kept, in
// Pi's layout, and finds them.
package sessionfiles

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/llm"
)

const extension = ".jsonl"

// Folder holds the sessions of one working folder.
type Folder struct {
	Path string
	// dir is set if the folder may hold the sessions of other working folders too.
	dir string
	// all is the folder that holds every working folder's own, if this is one of those.
	all string
}

// Locate returns the folder for dir's sessions: chosen, if that is not empty,
// or else dir's own in the agent directory.
func Locate(agentDir, chosen, dir string) (Folder, error) {
	if chosen != "" {
		path, err := filepath.Abs(chosen)
		return Folder{Path: path, dir: dir}, err
	}
	name := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimLeft(dir, `/\`))
	f := Folder{all: filepath.Join(agentDir, "sessions")}
	const longest = 240 // file systems allow 255 bytes
	if len(name) > longest {
		name, f.dir = strings.ToValidUTF8(name[len(name)-longest:], ""), dir
	}
	f.Path = filepath.Join(f.all, "--"+name+"--")
	return f, nil
}

// NewID returns an id for a new session.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// NewPath returns the path for a session that begins now.
func (f Folder) NewPath(id string) string {
	stamp := strings.NewReplacer(":", "-", ".", "-").Replace(pijson.Timestamp(time.Now()))
	return filepath.Join(f.Path, stamp+"_"+id+extension)
}

// Info describes a saved session.
type Info struct {
	Path, ID string
	Modified time.Time
	// Title is the session's name or else its first message, if either comes early in the file.
	Title string
	// Unused marks a session that has only settings or a name.
	Unused bool
}

// List returns the sessions, the last used first. Files that are no sessions are left out.
func (f Folder) List() ([]Info, error) {
	var list []Info
	err := f.each(func(info Info) bool {
		list = append(list, info)
		return true
	})
	return list, err
}

// Latest returns the path of the session that was used last, or "" if there is none.
func (f Folder) Latest() (path string, err error) {
	err = f.each(func(info Info) bool {
		if !info.Unused {
			path = info.Path
		}
		return info.Unused
	})
	return path, err
}

// each visits the sessions, the last used first, and opens a file only when its turn comes.
func (f Folder) each(visit func(Info) bool) error {
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var files []Info
	for _, entry := range entries {
		path := filepath.Join(f.Path, entry.Name())
		if stat, err := os.Stat(path); err == nil && stat.Mode().IsRegular() && strings.EqualFold(filepath.Ext(path), extension) {
			files = append(files, Info{Path: path, Modified: stat.ModTime()})
		}
	}
	slices.SortFunc(files, func(a, b Info) int { return cmp.Or(b.Modified.Compare(a.Modified), cmp.Compare(b.Path, a.Path)) })
	for _, info := range files {
		if f.describe(&info) && !visit(info) {
			break
		}
	}
	return nil
}

// describe fills in what the start of the file says, and reports whether it is one of the folder's sessions.
func (f Folder) describe(info *Info) bool {
	file, err := os.Open(info.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	const start = 256 << 10
	lines := bufio.NewScanner(io.LimitReader(file, start))
	lines.Buffer(nil, start+1)
	lines.Scan()
	header, err := transcript.ParseHeader(lines.Bytes())
	if err != nil || f.dir != "" && header.Cwd != f.dir {
		return false
	}
	info.ID, info.Unused = header.ID, true
	for lines.Scan() {
		if info.note(lines.Bytes()) {
			break
		}
	}
	return true
}

// note adds what one line says, and reports whether the title is final.
func (info *Info) note(line []byte) bool {
	var entry struct {
		Type    string         `json:"type"`
		Name    string         `json:"name"`
		Message pijson.Message `json:"message"`
		Data    transcript.Op  `json:"data"`
	}
	switch err := jsonx.Unmarshal(line, &entry); {
	case err != nil || entry.Type == "message" || entry.Data.Kind == transcript.OpAccept: // or the limit has cut the line
		info.Unused = false
	case entry.Type == "session_info":
		info.Title = entry.Name
	}
	if entry.Message.Role != llm.User {
		return false
	}
	info.Title = cmp.Or(info.Title, entry.Message.Message().Text())
	return true
}
