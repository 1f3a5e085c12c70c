// Runs before every page, and measures what it sends to the speakers without changing it.
// Each audible stretch of about 45 ms is kept; silence is the lack of any.
(() => {
  if (typeof AudioContext == "undefined") return;
  const FRAME = 2048, HISTORY = 32768, PITCH_SAMPLES = 3072, KEPT = 700, AUDIBLE = 0.001;
  // A page, or a script before it, may replace any of these.
  const now = Date.now, every = setInterval.bind(window), Context = AudioContext;
  const {connect, disconnect} = AudioNode.prototype;
  const taps = new Map(), frames = [], routed = new WeakSet(), captured = new WeakMap();
  let own, timer;

  function tapOf(context) {
    if (!taps.has(context)) {
      const input = new GainNode(context, {channelCount: 2, channelCountMode: "explicit"});
      const splitter = new ChannelSplitterNode(context, {numberOfOutputs: 2});
      connect.call(input, splitter);
      const sides = [0, 1].map(side => {
        const analyser = new AnalyserNode(context, {fftSize: HISTORY});
        connect.call(splitter, analyser, side);
        return {analyser, samples: new Float32Array(HISTORY)};
      });
      taps.set(context, {input, sides, read: context.currentTime});
      timer ??= every(measure, 50);
    }
    return taps.get(context).input;
  }

  function level(samples, end, length = FRAME) {
    let sum = 0;
    for (let i = end - length; i < end; i++) sum += samples[i] * samples[i];
    return Math.sqrt(sum / FRAME);
  }

  // An analyser remembers 0.7 s, so a page that is busy for less than that loses nothing.
  function measure() {
    for (const [context, tap] of taps) {
      if (context.state == "closed") taps.delete(context);
      const rate = context.sampleRate, time = context.currentTime, at = now();
      const fresh = Math.min(Math.round((time - tap.read) * rate), HISTORY - PITCH_SAMPLES);
      if (fresh < FRAME) continue;
      tap.read = time - (fresh % FRAME) / rate;
      for (const side of tap.sides) side.analyser.getFloatTimeDomainData(side.samples);
      for (let end = HISTORY - fresh + FRAME; end <= HISTORY; end += FRAME) {
        const [left, right] = tap.sides.map(side => level(side.samples, end));
        if (!(Math.max(left, right) >= AUDIBLE)) continue;
        const samples = tap.sides[+(right > left)].samples.slice(end - PITCH_SAMPLES, end);
        frames.push({at: at - (HISTORY - end + FRAME) / rate * 1000, left, right, rate, samples});
      }
    }
    frames.splice(0, frames.length - KEPT);
  }

  // The first lag at which the wave nearly repeats (the YIN method), or 0 for noise.
  function pitch({samples, rate}) {
    const width = PITCH_SAMPLES / 2, differences = [0], shares = [1];
    let total = 0;
    for (let lag = 1; lag < width; lag++) {
      let sum = 0;
      for (let i = 0; i < width; i++) sum += (samples[i] - samples[i + lag]) ** 2;
      total += differences[lag] = sum;
      shares[lag] = total ? sum * lag / total : 1;
      if (shares[lag - 1] < 0.12 && sum > differences[lag - 1]) {
        const [a, b, c] = differences.slice(-3);
        return rate / (lag - 1 + (a - c) / (2 * (a - 2 * b + c)));
      }
    }
    return 0;
  }

  // A click of a few milliseconds may lie wholly in the stretch that was under way at `since`.
  function after(since, frame) {
    if (frame.at >= since) return [frame];
    const length = FRAME - Math.round((since - frame.at) / 1000 * frame.rate);
    const whole = Math.max(frame.left, frame.right), part = level(frame.samples, PITCH_SAMPLES, length);
    const [left, right] = [frame.left, frame.right].map(side => side * part / whole);
    return part >= AUDIBLE ? [{at: since, left, right, pitch: 0}] : [];
  }

  const isSpeakers = node => node instanceof AudioDestinationNode && node.context instanceof Context;
  AudioNode.prototype.connect = function (to, output) {
    const result = connect.apply(this, arguments);
    if (isSpeakers(to)) connect.call(this, tapOf(to.context), output);
    return result;
  };
  AudioNode.prototype.disconnect = function (from, ...rest) {
    disconnect.apply(this, arguments);
    if (isSpeakers(from)) disconnect.call(this, tapOf(from.context), ...rest.slice(0, 1));
  };

  // A media element is played through a context of our own, unless the page has taken it first.
  // `captureStream` would leave it alone, but misses short sounds and every replay.
  const {createMediaElementSource} = Context.prototype;
  function capture(element) {
    if (!(element instanceof HTMLMediaElement) || routed.has(element) || element.muted) return;
    // Before a gesture a context does not run, and would hold the element still.
    if (element.srcObject || !navigator.userActivation.hasBeenActive) return;
    own ??= new Context();
    const source = createMediaElementSource.call(own, element);
    routed.add(element);
    captured.set(element, source);
    source.connect(own.destination);
  }
  const {play} = HTMLMediaElement.prototype;
  HTMLMediaElement.prototype.play = function () {
    capture(this);
    return play.call(this);
  };
  for (const name of ["play", "volumechange"])
    addEventListener(name, ({target}) => target.paused || capture(target), true);

  // An element can have one source only, so a page that asks for it later gets ours as a stream.
  function sourceOf(context, element, make) {
    const ours = captured.get(element);
    if (!ours) {
      const source = make();
      routed.add(element);
      return source;
    }
    captured.delete(element);
    ours.disconnect();
    const {stream} = ours.connect(own.createMediaStreamDestination());
    return Object.assign(context.createMediaStreamSource(stream), {mediaElement: element});
  }
  Context.prototype.createMediaElementSource = function (element) {
    return sourceOf(this, element, () => createMediaElementSource.call(this, element));
  };
  window.MediaElementAudioSourceNode = new Proxy(MediaElementAudioSourceNode, {
    construct(kind, given, made) {
      return sourceOf(given[0], given[1]?.mediaElement, () => Reflect.construct(kind, given, made));
    },
  });

  Object.defineProperty(window, Symbol.for("handrail.sound"), {
    value(since, pitched) {
      measure();
      return {
        states: [...taps.keys()].map(context => context.state),
        frames: frames.flatMap(frame => after(since, frame)).map(frame => [
          frame.at, frame.left, frame.right, pitched ? frame.pitch ??= pitch(frame) : 0,
        ]),
      };
    },
  });
})();
