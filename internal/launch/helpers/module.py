"""Does what python -m or -c does, but without the working folder on the path. -P needs Python 3.11."""
import importlib.util
import runpy
import sys

option = sys.argv[1].lstrip("-BbdEOqSsuvx")
rest = sys.argv[2:]
subject = option[1:] or rest.pop(0)
sys.argv = ["-" + option[0]] + rest

if option[0] == "c":
    exec(compile(subject, "<string>", "exec"), {"__name__": "__main__"})
elif importlib.util.find_spec(subject.partition(".")[0]) is None:
    sys.exit("No module named %s is installed; if it is part of this project, run toolctl trust" % subject)
else:
    runpy.run_module(subject, run_name="__main__", alter_sys=True)
