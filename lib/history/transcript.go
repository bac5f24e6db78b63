package history

import (
	"fmt"
	"slices"
	"strings"

	"agentd/lib/model"
	"agentd/lib/plain"
)

// leastEntry is the shortest that an entry is cut to. Past that, old entries are left out instead.
const leastEntry = 160

// Transcript returns messages as plain text of at most about room bytes, for a request of its own.
// Only the longest entries are cut, and the user's side, which holds any earlier summary, is cut last.
func Transcript(messages []*model.Message, room int) string {
	var entries []string
	var fromUser []bool
	add := func(role model.Role, text string) {
		entries, fromUser = append(entries, text), append(fromUser, role == model.User)
	}
	for _, m := range messages {
		if m.Text != "" {
			add(m.Role, map[model.Role]string{model.User: "User: ", model.Assistant: "Agent: ", model.Tool: "Result: "}[m.Role]+m.Text)
		}
		for _, call := range m.Calls {
			add(m.Role, fmt.Sprintf("Agent calls %s %s", call.Tool, call.Args))
		}
	}
	sizes := map[bool][]int{}
	for i, entry := range entries {
		sizes[fromUser[i]] = append(sizes[fromUser[i]], len(entry)+1)
	}
	userRoom := min(sum(sizes[true]), max(room/2, room-sum(sizes[false])))
	caps := map[bool]int{true: fairCap(sizes[true], userRoom), false: fairCap(sizes[false], room-userRoom)}
	total := 0
	for i := range entries {
		entries[i] = Cut(entries[i], max(caps[fromUser[i]]-1, leastEntry))
		total += len(entries[i]) + 1
	}
	end := 1
	for ; total > room && end < len(entries)-1; end++ {
		total -= len(entries[end]) + 1
	}
	if end > 1 {
		entries = slices.Replace(entries, 1, end, fmt.Sprintf("[%d entries are left out]", end-1))
	}
	return strings.Join(entries, "\n")
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// fairCap returns the largest limit on each size under which they all fit in room.
func fairCap(sizes []int, room int) int {
	slices.Sort(sizes)
	limit := room
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return limit
}

// Cut returns text in at most size bytes, with its middle left out if need be.
func Cut(text string, size int) string {
	const mark = "\n[cut]\n"
	if len(text) <= size {
		return text
	}
	size = max(0, size-len(mark))
	return plain.Head(text, size*2/3) + mark + plain.Tail(text, size/3)
}
