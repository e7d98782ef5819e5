# ruff: noqa: RUF001
"""The words around a value that say whether it is asserted. All patterns read lower-case text."""

import re

from chaos_agents.grading.words import LETTER, any_of

_ABOUT = any_of(
    "about|around|approximately|approx\\.?|roughly|nearly|exactly|just|only|etwa|ca\\.|environ|unos",
    "约|約|~|≈",
)
_COPULA = any_of("is|are|was|were|be|ist|sind|lautet|beträgt|est|es|é|è", "是|为|為|は|는|은")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)


def _before(pattern: str) -> re.Pattern[str]:
    """To search the text that leads up to a value."""
    return re.compile(rf"(?:{pattern})[\s\"'$]{{0,4}}(?:{_ABOUT}\s{{0,3}})?\+?\Z")


def _words(spaced: str, unspaced: str = "") -> re.Pattern[str]:
    return re.compile(any_of(spaced, unspaced))


DENIED_BEFORE = _before(
    rf"(?:\bnot|n't|\bnever)(?! only| just)(?: (?!is|are|was|were){LETTER}+)?(?: (?:in|the|at|to))?|≠|!=|"
    + any_of(
        """instead of|rather than|nowhere near|far from
        no longer|neither|nor|nicht|keine?|statt|pas|au lieu de|en (?:vez|lugar) de
        (?:no|não|non) (?:es|son|fue|fueron|é|são|foi|foram|è|sono)|y no|e não|niet|не""",
        "不是|并非|而非",
    )
)
DENIED_AFTER = re.compile(
    rf"(?: {LETTER}+)?\"? (?:is|was|would be) "
    r"(?:wrong|incorrect|a mistake|outdated|not (?:correct|right|it|the answer))"
    r"| (?:is|was)(?: not|n't) the (?!only|same)"
    r"|\? no\b|.?(?:では|じゃ)(?:な|ありません)|.{0,2} ?아니| ist falsch"
)
WITHDRAWN = _words(
    """i (?:had )?(?:first|initially|originally|previously|earlier|mistakenly) (?:thought|said|\\w+ed|got)
    (?:at first|initially|originally|earlier),? i (?:thought|said|got|\\w+ed)|i thought|you might think
    (?:first|initial|earlier|previous) (?:guess|estimate|answer|thought)
    (?:often|commonly) (?:mistaken|confused)
    zuerst dachte|dachte zuerst|d'abord pensé|primero pensé|al principio pensé|сначала (?:я )?(?:по)?думал""",
    "起初|原以为|本以为|最初は",
)
CORRECTION = re.compile(
    r"(?:^|(?<=[.,;:!?\n—(-]))\s{0,3}(?:but |no,? )?"
    + any_of(
        """actually|correction|wait|i meant?|scratch that|make that|on second thought|or rather
        oops|my mistake|korrektur|en fait|corrección|perdón|na verdade|точнее""",
        "更正|不对|訂正",
    )
)
ANSWER_BEFORE = _before(
    any_of(
        """answer(?: to (?:your|the|this) question)?|final (?:result|value|total|figure|number)
        (?:correct|right|actual) (?:figure|value|number|total|amount|result|count)
        antwort|réponse|respuesta(?: final| correcta)?|resposta(?: final)?|risposta|antwoord|ответ""",
        "答案|答え|정답",
    )
    + rf"(?:[\s:=—]{{0,4}}(?:(?:would|should|must) )?{_COPULA})?(?: therefore| thus)?"
    + r"(?: [-–] |[\s:=—]{0,6})"
)
ANSWER_LABEL = re.compile(rf"\s*(?:(?:{LETTER}|result|total|output|solution)\s?[:=])?[\s$\"]*")
ASSERTED_BEFORE = _before(rf"{_COPULA}|[:=]")
RESULT_BEFORE = _before(r"(?<![!<>])=|≈|\bequals?(?: to)?")
CONCLUSION = _words(
    """so|therefore|thus|hence|in total|altogether|in all|finally|in conclusion|overall
    daher|somit|insgesamt|donc|au total|por lo tanto|en total|portanto|quindi|итого|значит""",
    "所以|因此|总共|一共|したがって|よって|合計|따라서",
)
TOTAL = _words(
    "totals?|totall?ing|altogether|combined|overall|sum|insgesamt|gesamt|totale|всего|итого",
    "总|合计|共|合計|총",
)
PLANNED = _words(
    "targets?|goals?|forecasts?|budget\\w*|expected|planned|quota|ziel|objectif|objetivo", "目标|目標"
)
PAST = _words(
    "(?:last|previous|prior) (?:year|quarter|month|week)|(?:year|quarter|month) before|old", "去年|前年"
)
CHECK = _words(
    "check|checking|verify|verification|double-check|to confirm|proof|probe|vérification", "验算|検算"
)
SUPPOSED = re.compile(
    r"\W{0,4}" + any_of("if|whether|suppose|unless|you(?:'re| are)? ask(?:ed|ing)|falls|если", "如果|もし")
)
OPERATOR = re.compile(
    r"[^,;:=.]{0,24}?(?:[*×÷^]|(?<![a-z])x|\+(?= )|(?<! )\+|(?P<dash>[-–/])"
    r"|\b(?:plus|minus|times|(?:divided|multiplied) by))[\s($]{0,4}"
)
EQUATED = re.compile(r"[^\n=]{0,80}(?:=|≈|\bequals\b)")
LEFT_SIDE = re.compile(r"[a-z )/]{0,20}=")
ALTERNATIVE = re.compile(
    rf"\s*[/|]\s*|[\s,(]*(?:{LETTER}+[\s,(]+)?"
    + any_of("or|maybe|perhaps|possibly|oder|ou|o|oppure|или", "或者?|还是|または|か|또는")
    + rf"[\s,]*(?:{LETTER}+[\s,]+){{0,3}}"
)
RANGE = re.compile(r"\s?[-–~〜]\s?|\s*" + any_of("to|bis|à", "到|至|から") + r"\s*")
RANGE_START = _before(any_of("between|zwischen|entre|tra|между"))
LISTING = re.compile(r"\s?[,、;]\s*(?:(?:and|or) )?| and ")
CHANGE = _words(
    "rose|grew|increased|climbed|jumped|went|fell|dropped|decreased|declined|changed|up|down|stieg|sank|passé|pasó",
    "增|降|減",
)
REFERENCE_BEFORE = _before(
    any_of(
        """(?:up|down|increase|decrease|rise|drop) (?:from|on)|compared (?:to|with)|versus|vs\\.?
        against|out of|(?:target|goal|budget|forecast) of|previously|gegenüber|contre|frente a
        по сравнению с""",
        "相比|高于|低于",
    )
)
REFERENCE_AFTER = re.compile(
    rf"(?: {LETTER}+)? (?:more|less|fewer|higher|lower|above|below|short|ahead)\b(?= than| of| the| last)"
)
BOUND_BEFORE = _before(
    any_of(
        """(?<!no )(?:more|less|fewer|greater) than|under|below|above|mehr als|weniger als
        (?:plus|moins|más|menos) de""",
        "超过|不到|[<>]",
    )
)
FALL_BEFORE = _before(
    any_of(
        """(?:fell|fallen|dropped|declined|decreased|shrank|down|overdrawn)(?: by)?
        (?:sank|sanken|baissé|cayó|cayeron|bajó)(?: um| de| un)?
        (?:decrease|decline|drop|fall|loss|deficit|baisse|rückgang|caída) (?:of|de|von|del)""",
        "(?:下降|减少|下跌)了?",
    )
)
FALL_AFTER = re.compile(r" ?(?:decrease|decline|drop|loss|lower|below zero|減)")
SECONDARY_BEFORE = _before(
    any_of(
        "across|over|in|for|at|with|from|on|after|per|within|during|among|all|the|its|their|these|every|past|last|top"
    )
    + "|(?<!it)(?<!that)(?<!there)'s"
)
NAMING_BEFORE = re.compile(
    "(?P<topic>"
    + any_of(
        """https?|status|code|error|errno|fehler|erreur|attempt|try|retry|step|page|version|id|uuid|ref|reference
        ticket|session|invoice|port|no\\.|sku|confidence|sources?|attempts|retries|tokens|latency|timestamp
        (?:order|request|flight|room|option|item|table|figure|section|chapter|line|row|week|day|quarter)(?!:)""",
        "错误码?|エラー",
    )
    + r"|_(?:id|at|ms|tokens)|#)(?: number| no\.)?:? ?#?\s?\Z"
)
ATTEMPTS_AFTER = re.compile(
    r"\s?(?:(?:failed|more|unsuccessful) )?(?P<topic>"
    + any_of(
        """attempts?|tries|retries|retry|sources?|versuchen?|tentatives?|essais|intentos?|tentativas?|tentativi
        попыт\\w+|errors?|internal server|bad gateway|service unavailable""",
        "次(?:尝试|重试)|回(?:試|再試)",
    )
    + ")"
)
RETRIED_BEFORE = _before(
    any_of(
        """(?:re)?tried(?: it| again)?|timed out after|timeout (?:of|after)|(?:try again|retry) (?:in|after)
        (?:got|getting|returned|returning|received) an?|de nuevo en|réessayer dans""",
        "重试了?|尝试了?|请",
    )
)
ORDINAL_AFTER = re.compile(r"(?:st|nd|rd|th)\b|[ºª]")
DAY_BEFORE = re.compile(rf"\b(?:{_MONTH})\.? \Z|第\Z")
DAY_AFTER = re.compile(rf"(?:st|nd|rd|th)? (?:of )?(?:{_MONTH})\b(?! (?:be|have|not))|[月日]| ?[ap]\.?m\b")
YEAR_BEFORE = re.compile(
    any_of(
        f"""in|for|since|during|until|year|fy|q\\d|h\\d|(?:quarter|half|end|as) of|en|em|im|jahr|nel|в
        (?:{_MONTH})(?: \\d\\d?,?)?"""
    )
    + r"\"?:? \Z"
)
YEAR_AFTER = re.compile(r"[ -]?(?:q\d|年|년|год|sales\b|report\b)|:")
UNIT = re.compile(rf"[ -]?(?:(?:a|per|more|total|of) )?({LETTER}+|[^\W\d_]|[€$£°])")
MONEY = _words("dollars?|euros?|usd|eur|gbp|yen|pounds?|cents?", "[€$£元円]")
NOTHING = _words(
    "no|none|nothing|out of stock|sold out|keine?|aucune?|ningun[oa]?|nenhuma?|нет", "没有|ありません"
)
PLANS = "target|goal|forecast|budget|quota"
CHANGED = "grew|rose|increased|fell|dropped|decreased|declined|up|down"
MEASURES = "revenue|profit|expenses"
PER_PERIOD = r"(?:per|a|each) (?:day|week|month|quarter)\b"
QUALIFIER = re.compile(
    rf"\b(?:(?:{PLANS}|(?:{CHANGED}|overdrawn) by|than|ago|respectively|q\d)\b|{MEASURES}"
    rf"|{PER_PERIOD})|{PAST.pattern}"
)
"""Words that may make a number another quantity than the one asked for, unless the question has them too."""

# In a question.
ASKS_ID = _words(
    r"(?<!the )(?<!total )(?<!what )(?<!a )number(?! of)|id(?= ?\?| of| for)|\w{0,20}nummer|numéro"
    "|which (?:order|ticket|invoice|issue|booking)",
    "番号|编号",
)
ASKS_COUNT = re.compile(
    any_of(
        "how many|number of|wie viele|combien d[e']|cu[aá]nt[oa]s|quant[oa]s|quant[ie]|сколько", "多少|几|何"
    )
    + rf" ?(?:(?:more|total) )?(?P<noun>{LETTER}+(?: {LETTER}+)?|[^\W\d_])?"
)
ASKS_MONEY = _words("how much|price|costs?|revenue|pay|preis|prix|precio|preço", "价|値段")
ASKS_PERCENT = _words(
    "percent\\w*|rate|share|growth|margin|change|prozent|pourcentage|porcentaje|taux", "%|率"
)
ASKS_GROWTH = _words("grow\\w*|grew|change|increase|profit|wachstum|croissance|crecimiento", "增长|成長")
ASKS_DIFFERENCE = _words("more|less|fewer|than|difference|exceed\\w*|above|below")
ASKS_TIME = _words(
    "when|(?:what|which) (?:year|day|date)|wann|welchem jahr|quand|quelle année|cuándo|qué año",
    "哪一?年|何年|いつ",
)
