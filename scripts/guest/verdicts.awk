# SPDX-License-Identifier: GPL-2.0
# Turns the TAP of KUnit (in the kernel log) and of the selftests into PASS, FAIL and
# SKIP lines. A failure comes with the diagnostics before it.

function verdict(name,    why) {
	why = $0
	if (!sub(/.*# SKIP */, "", why))
		why = ""

	if ($0 !~ /not ok/ && $0 !~ /# SKIP/) {
		print "PASS " name label
	} else if (why ~ /^No AUX event found/ || (why ~ /^needs 5-level/ && !la57)) {
		print "SKIP " name label " (" why ")"
	} else {
		printf "%s    %s\nFAIL %s%s\n", details, $0, name, label
		failed = 1
	}
	details = ""
	cases++
	fflush()
}

function case_name(    name) {
	name = $0
	sub(/^[# ]*(not )?ok [0-9]+ /, "", name)
	sub(/ *#.*/, "", name)
	return name
}

/^la57$/			{ la57 = 1 }
/^    # Subtest: /		{ suite = "kunit " $3; details = ""; kunit++; next }
/^        # Subtest: /		{ test = $3 " "; next }
/^        (not )?ok [0-9]+ /	{ verdict(suite ": " test case_name()); next }
/^# selftests: /		{ suite = "selftest " $4; details = ""; next }
/ translations, /		{ print; next }
/^( +|# )(not )?ok [0-9]+ /	{ verdict(suite ": " case_name()); next }
# A suite that crashed or was skipped as a whole has no case to show for it.
/^not ok|^ok .*# SKIP/		{ verdict(suite); next }
suite				{ details = details "    " $0 "\n" }

END { exit failed || !kunit || !cases }
