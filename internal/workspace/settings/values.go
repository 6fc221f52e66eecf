package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// These types check their values while they are decoded, so that the error has a line number.
type (
	queueMode    string
	thinking     llm.Thinking
	count        int
	bound        int
	milliseconds time.Duration
	idleTimeout  time.Duration
)

func (m *queueMode) UnmarshalJSON(data []byte) error {
	return oneOf(data, m, "all", "one-at-a-time")
}

func (t *thinking) UnmarshalJSON(data []byte) error {
	return oneOf(data, (*llm.Thinking)(t), llmx.Levels()...)
}

func oneOf[T ~string](data []byte, value *T, choices ...T) error {
	var text string
	err := jsonx.Unmarshal(data, &text)
	*value = T(strings.ToLower(strings.TrimSpace(text)))
	if err != nil || *value != "" && !slices.Contains(choices, *value) {
		return fmt.Errorf("%.40s is not one of %q", data, choices)
	}
	return nil
}

func (c *count) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseFloat(string(data), 64)
	if err != nil || n < 0 || n != math.Trunc(n) {
		return fmt.Errorf("%.40s must be a whole number, 0 or more, without quotes", data)
	}
	*c = count(min(n, math.MaxInt32))
	return nil
}

func (b *bound) UnmarshalJSON(data []byte) error {
	if (*count)(b).UnmarshalJSON(data) != nil || *b == 0 {
		return fmt.Errorf("%.40s must be a whole number, 1 or more, without quotes", data)
	}
	return nil
}

func (m *milliseconds) UnmarshalJSON(data []byte) error {
	var n count
	err := n.UnmarshalJSON(data)
	*m = milliseconds(time.Duration(n) * time.Millisecond)
	return err
}

func (t *idleTimeout) UnmarshalJSON(data []byte) error {
	if !strings.EqualFold(string(data), `"disabled"`) {
		if err := (*milliseconds)(t).UnmarshalJSON(data); err != nil {
			return fmt.Errorf(`%w, or "disabled"`, err)
		}
		if *t > 0 {
			return nil
		}
	}
	*t = -1
	return nil
}
