package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/wire"
)

//go:embed page
var folder embed.FS

// policy lets the page run only its own files, and talk only to this server.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; " +
	"worker-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types worker"

// contentType is "" for what is no part of the page. It does not ask the system, whose table may call a script plain text.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	case ".webmanifest":
		return "application/manifest+json"
	}
	return ""
}

// file is one of the page's.
type file struct {
	contentType    string
	plain, gzipped func() content
}

// content is a file in one encoding.
type content struct {
	data []byte
	etag string
}

func tagged(data []byte) content {
	sum := sha256.Sum256(data)
	return content{data, fmt.Sprintf(`"%x"`, sum[:12])}
}

func newFile(name string) *file {
	f := &file{contentType: contentType(name)}
	f.plain = sync.OnceValue(func() content {
		data, _ := folder.ReadFile("page/" + name) // the folder has listed it
		return tagged(data)
	})
	f.gzipped = sync.OnceValue(func() content {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // neither the level nor a buffer fails
		_, _ = w.Write(f.plain().data)
		_ = w.Close()
		return tagged(packed.Bytes())
	})
	return f
}

// files has the page's by their URLs' paths.
var files = sync.OnceValue(func() map[string]*file {
	byPath := map[string]*file{}
	entries, _ := folder.ReadDir("page") // it is in the binary
	for _, entry := range entries {
		if contentType(entry.Name()) != "" {
			byPath["/"+entry.Name()] = newFile(entry.Name())
		}
	}
	byPath["/"] = byPath["/index.html"]
	return byPath
})

// fileAt returns nil if the page has none there.
func fileAt(urlPath string) *file { return files()[urlPath] }

func (f *file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		turnAway(w, wire.Refusef(wire.WrongMethod, "%s is a file of the page: use GET, or see docs/server.md for the routes under /v1/sessions", r.URL.Path))
		return
	}
	encoded := f.plain
	if acceptsGzip(r) {
		encoded = f.gzipped
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("Content-Type", f.contentType)
	header.Set("ETag", encoded().etag)
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-cache")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	r.Header.Del("Range") // or a stranger could ask for thousands of pieces
	httpapi.ExtendDeadline(w)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(encoded().data))
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(strings.ToLower(r.Header.Get("Accept-Encoding")), ",") {
		name, weight, _ := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if name == "gzip" {
			q, err := strconv.ParseFloat(weight, 64)
			return err != nil || q > 0
		}
	}
	return false
}
