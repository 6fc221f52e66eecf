package transcript

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/midturn/midturn/internal/base/jsonx"
)

// Mentions yields the entries of a journal that hold mark, and keeps none of the others. It ends with ctx.
func Mentions(ctx context.Context, records iter.Seq2[[]byte, error], mark []byte) iter.Seq2[*Entry, error] {
	return decodeWanted(ctx, records, func(record []byte) bool { return bytes.Contains(record, mark) })
}

// MayName is [Mentions] for an id. Another program may have saved that with escapes, as many do with all but letters and digits.
func MayName(ctx context.Context, records iter.Seq2[[]byte, error], id string) iter.Seq2[*Entry, error] {
	const neverEscaped = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.: "
	quoted := jsonx.AppendString(nil, id)
	escapable := strings.Trim(id, neverEscaped) != ""
	return decodeWanted(ctx, records, func(record []byte) bool {
		return bytes.Contains(record, quoted) || escapable && (bytes.Contains(record, []byte(`\u`)) || bytes.Contains(record, []byte(`\/`)))
	})
}

func decodeWanted(ctx context.Context, records iter.Seq2[[]byte, error], wanted func(record []byte) bool) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for record, err := range records {
			var body Body
			if err = cmp.Or(err, context.Cause(ctx)); err == nil && wanted(record) {
				body, err = DecodeAlone(bytes.TrimPrefix(record, []byte("\uFEFF")))
			}
			if (body != nil || err != nil) && !yield(&Entry{Body: body}, err) {
				return
			}
		}
	}
}
