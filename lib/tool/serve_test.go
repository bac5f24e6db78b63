package tool_test

import (
	"bytes"
	"context"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agentd/lib/testkit"
	"agentd/lib/tool"
)

func TestOnlyMarkedReadsOfAParallelGroupOverlap(t *testing.T) {
	take := func(d time.Duration) func(context.Context, *tool.Call, struct{}) (tool.Result, error) {
		return func(_ context.Context, call *tool.Call, _ struct{}) (tool.Result, error) {
			time.Sleep(d) // on synctest's clock
			return tool.Result{Text: call.Tool}, nil
		}
	}
	reads := tool.Traits{ReadOnly: true}
	const calls = `{"tool":"slow"MARK}` + "\n" + `{"tool":"quick"MARK}` + "\n" + `{"tool":"change"MARK}` + "\n" + `{"tool":"quick"MARK}`
	for _, c := range []struct {
		parallel   bool
		mark, want string
	}{
		{true, `,"parallel":true`, "quick slow change quick"},
		{true, "", "slow quick change quick"},
		{false, `,"parallel":true`, "slow quick change quick"},
	} {
		synctest.Test(t, func(t *testing.T) {
			group := &tool.Group{Parallel: c.parallel, Tools: []tool.Tool{
				tool.New("slow", "", reads, take(time.Hour)), tool.New("quick", "", reads, take(0)), tool.New("change", "", tool.Traits{}, take(time.Minute)),
			}}
			var out bytes.Buffer
			testkit.Must(t, tool.Serve(t.Context(), group, strings.NewReader(strings.ReplaceAll(calls, "MARK", c.mark)), &out))
			if got := strings.Join(regexp.MustCompile(`slow|quick|change`).FindAllString(out.String(), -1), " "); got != c.want {
				t.Errorf("%+v: the results came as %s", c, got)
			}
		})
	}
}
