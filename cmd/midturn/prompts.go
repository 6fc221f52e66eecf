package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// readPrompts makes a prompt of each argument. Piped input and @files go into the first.
func readPrompts(ctx context.Context, args []string) ([]midturn.Input, error) {
	var (
		first midturn.Input
		parts []string
		rest  []midturn.Input
	)
	if !isTerminal(os.Stdin) {
		piped, err := readStdin(ctx)
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(piped) != "" {
			parts = append(parts, strings.TrimRight(piped, "\r\n"))
		}
	}
	for _, arg := range args {
		path, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			rest = append(rest, midturn.Input{Text: arg})
			continue
		}
		text, err := attach(&first, userfiles.ExpandHome(path))
		if err != nil {
			return nil, fmt.Errorf("cannot attach %s: %w", arg, err)
		}
		parts = append(parts, text)
	}
	switch {
	case len(parts) == 0:
		return rest, nil
	case len(rest) > 0 && strings.HasPrefix(rest[0].Text, "/"): // a command or template counts only at the start
		parts, rest = append([]string{rest[0].Text}, parts...), rest[1:]
	case len(rest) > 0:
		parts, rest = append(parts, rest[0].Text), rest[1:]
	}
	first.Text = strings.Join(parts, "\n\n")
	return append([]midturn.Input{first}, rest...), nil
}

// attach adds an image to the input, and returns the text that stands for the file.
func attach(in *midturn.Input, path string) (string, error) {
	image, isImage, err := tools.LoadImage(path)
	if err != nil {
		return "", err
	}
	if isImage {
		in.Images = append(in.Images, image)
		return fmt.Sprintf("<file name=%q>(the attached image)</file>", path), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readText(file)
	return fmt.Sprintf("<file name=%q>\n%s\n</file>", path, strings.TrimRight(text, "\r\n")), err
}

// readStdin reads all of standard input, unless a signal comes first.
func readStdin(ctx context.Context) (string, error) {
	var (
		text string
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		text, err = readText(os.Stdin)
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-done:
	}
	if err != nil {
		return "", fmt.Errorf("cannot use standard input: %w", err)
	}
	return text, nil
}

func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), wire.MaxRecord+1))
	switch {
	case len(data) > wire.MaxRecord:
		return "", fmt.Errorf("it is larger than %d MiB: name a file for the agent to read", wire.MaxRecord>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("it is binary data: give text, or an image as @file")
	}
	return string(data), err
}
