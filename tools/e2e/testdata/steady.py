# Sends requests to a URL without pause, and prints one line for each.
import sys, time, urllib.request

while True:
    try:
        print(urllib.request.urlopen(sys.argv[1], timeout=60).read().decode(), flush=True)
    except Exception as error:
        print("LOST", repr(error), flush=True)
    time.sleep(0.05)
