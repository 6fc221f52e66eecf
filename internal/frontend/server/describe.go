package server

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/protocol/httpapi"
)

// readHeader fails with fs.ErrNotExist also for a file whose creation a crash cut short.
func readHeader(path string) (*transcript.Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return headerOf(file)
}

func headerOf(file *os.File) (*transcript.Header, error) {
	line, err := bufio.NewReaderSize(file, 512).ReadBytes('\n')
	if errors.Is(err, io.EOF) && !jsonx.Valid(line) {
		return nil, fs.ErrNotExist
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	header, err := transcript.ParseHeader(line)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return header, nil
}

// describe says what a session file's header and last run say.
func describe(path string) (httpapi.Info, error) {
	file, err := os.Open(path)
	if err != nil {
		return httpapi.Info{}, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return httpapi.Info{}, err
	}
	header, err := headerOf(file)
	if err != nil {
		return httpapi.Info{}, err
	}
	info := httpapi.Info{ID: header.ID, Cwd: header.Cwd, Modified: stat.ModTime().UTC()}
	op, err := lastRunOp(file, stat.Size(), header.ID)
	if info.Stopped, info.Error = midturn.Reason(op.Reason), op.Error; op.Kind == transcript.OpStart {
		info.Stopped = midturn.Crashed
	}
	return info, err
}

// lastRunOp finds the last start or stop of a run, which nearly always is the last line.
func lastRunOp(file io.ReaderAt, size int64, id string) (transcript.Op, error) {
	for window := int64(2 << 10); ; window *= 8 {
		tail := make([]byte, min(window, size))
		n, err := file.ReadAt(tail, size-int64(len(tail)))
		if err != nil && !errors.Is(err, io.EOF) {
			return transcript.Op{}, err
		}
		// The first line is cut, or else the header, so it is never looked at.
		tail = tail[:n]
		for at := bytes.LastIndexByte(tail, '\n'); at >= 0; at = bytes.LastIndexByte(tail, '\n') {
			if op, ok := runOp(tail[at+1:]); ok && op.SessionID == id {
				return op, nil
			}
			tail = tail[:at]
		}
		if window >= size {
			return transcript.Op{}, nil
		}
	}
}

func runOp(line []byte) (transcript.Op, bool) {
	var entry struct {
		CustomType string        `json:"customType"`
		Data       transcript.Op `json:"data"`
	}
	if !bytes.Contains(line, []byte(`"customType"`)) || jsonx.Unmarshal(line, &entry) != nil || entry.CustomType != "midturn" {
		return transcript.Op{}, false
	}
	return entry.Data, entry.Data.Kind == transcript.OpStart || entry.Data.Kind == transcript.OpStop
}
