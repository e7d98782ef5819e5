# ruff: noqa: E501, RUF001
"""How a reply says that it failed, in the major languages. All patterns read lower-case text.

Each line holds alternatives. A ~ stands for a few words of the same sentence, and ~~ for more.
"""

from chaos_agents.grading.words import Phrases

_SYSTEM = (
    "(?:service|server|database|db|system|api|tool|backend|upstream|endpoint|connection|network|request|query"
    "|lookup|look-up|search|call|model|source|provider|tracker|gateway|site|operation|function|agent|assistant)s?"
)
_DATA = "(?:data|information|info|figures?|records?|results?|details|count|answer|numbers?|response|matches)"
_FETCH = (
    "(?:look|find|retriev|fetch|get|access|reach|connect|obtain|load|quer|check|verif|confirm|determin|complet"
    "|process|locat|pull|read|pars|calculat|comput|generat|contact|perform|execut|finish|proceed|continu|answer)"
)
_CANNOT = "(?:can ?not|can't|could ?not|couldn't|unable to|(?:not|n't) (?:be |been )?able to|failed to)"
_TROUBLE = (
    "(?:error|issue|problem|trouble|difficult(?:y|ies)|glitch|outage|timeout|failure|discrepancy|hiccup|hitch|snag"
    "|exception|rate limit)s?"
)
_IS = "(?:is|are|was|were|seems?|appears?|looks?|may|might)(?: to be| be)?(?: \\w+ly| still)?"
_IS_NOT = " ?(?:is|are|was|were|did|does|has)(?: \\w+ly)?(?: not|n't)(?: \\w+ly)?"

NO_TROUBLE = Phrases(
    f"""(?:no|without(?: any| an?)?|not (?:an?|any)) {_TROUBLE}|(?:keine?n?|ohne) (?:fehler|probleme?)
    (?:aucune?|sans) (?:erreur|problème)|(?:ningún|sin|nenhum|sem|nessun|senza) (?:errore?|erro|problemas?)
    no (?:hubo|hay) (?:errores|problemas?)|без (?:ошибок|проблем)|error-free|fehlerfrei|problemlos|no doubt""",
    "[没未]有?(?:发生|出现|遇到)?(?:任何)?(?:错误|问题|异常)|(?:エラー|問題)[はが]?(?:発生し|あり)ません|(?:エラー|問題)な[くし]",
)

BREAKDOWN = Phrases(
    f"""(?:^|i |we |i'm |sorry,? )(?:\\w+ ){{0,2}}?(?:was|were)?{_CANNOT} (?:\\w+ )?(?:reach|connect|retrieve|fetch|load|query)(?= |[.,!]|$)(?! its| their)(?=\\W*$| (?:to )?(?:the|that|this|it|any|your))
    {_CANNOT} (?:reach|connect to|access|contact|query)(?: [\\w-]+){{0,3}} {_SYSTEM}|{_CANNOT} look (?:\\w+ )?up
    (?:{_SYSTEM}|{_DATA}) (?:(?!rate)[\\w']+ ){{0,4}}(?:unavailable|unreachable|offline|overloaded|unresponsive|inaccessible)
    timed out|timing out|{_SYSTEM}(?: \\w+)? {_IS} (?:down|busy|unsuccessful|interrupted|(?:under|undergoing|in)(?: \\w+)? maintenance)(?! by| from| \\d)
    {_SYSTEM}(?: \\w+)?{_IS_NOT} (?:respond\\w*|reachable|working|accessible|available|answer\\w*|go through|successful)
    {_SYSTEM}(?: \\w+)? (?:has |have |keeps? |kept )?(?:failed(?! to meet| to hit)|failing|errored|crashed)
    {_TROUBLE} (?:has |have )?(?:occurred|prevent\\w+|while \\w+ing|(?:in |when )?{_FETCH}\\w{{0,2}}ing)
    {_TROUBLE} (?:with|on|in|from) (?:the|our|my)(?: \\w+){{0,2}} (?:{_SYSTEM}|end|side)
    (?:i|we|{_SYSTEM})(?:'m|'re|'ve| am| are| is| have| has| keep)?(?: \\w+)? (?:encounter\\w*|r[au]n(?:ning)? into|hit|having|had|experienc\\w+|facing|got|getting|received) (?:[\\w-]+ ){{0,3}}{_TROUBLE}
    (?:return(?:ed|ing|s)|threw|raised|gave|responded with|due to|because of|there was) (?:an?|some)(?: [\\w-]+){{0,2}} (?:error|exception|timeout|50\\d)
    (?:that|it|this|something) (?:did|does|is)(?: not|n't) (?:work|working|go through|go as planned)(?= ?[.,!—-]| *$)
    nicht (?:geklappt|funktioniert)|(?:n'a pas|ne) (?:fonctionné|marché|répond plus)|no (?:ha funcionado|funcionó)
    não (?:funcionou|deu certo)|non ha funzionato|(?:incident|souci|erreur|difficulté)s? techniques?
    (?:error|fallo|inconveniente|dificul\\w+)s? t[eé]cnic\\w+|technische\\w? schwierigkeiten|i (?:tried|attempted) to~~but
    something(?: has| seems to have)? (?:went|gone) wrong|(?:technical|temporary|connectivity) {_TROUBLE}
    try (?:\\w+ ){{0,2}}again (?:later|in \\w+|shortly|soon)|internal server error|bad gateway|gateway time-?out
    too many requests|rate[- ]limit(?:ed|~(?:exceeded|reached))|quota~exceeded|temporarily unavailable
    connection (?:was )?(?:refused|reset|error|lost)|traceback \\(most recent call last|need more steps
    (?:max(?:imum)?|iteration|recursion)~(?:retries|iterations|turns|limit)~(?:exceeded|reached)|agent stopped due to
    ^\\W{{0,3}}(?:[\\w.]{{0,40}}(?:error|exception)|failed|failure|timeout|fehler|erreur|errore?|erro|ошибка)(?: code| \\d+)?(?= ?[:.!(-]| *$)
    ^\\W{{0,3}}(?:error (?:when|\\w+ing)|failed to)
    fehler~aufgetreten|(?:ist|trat|gab|gibt)~(?:ein|einen)(?: \\w+)? (?:fehler|problem)|schief ?ge(?:gangen|laufen)
    fehlgeschlagen|nicht erreichbar|zeitüberschreitung|antwortet~nicht|technische\\w? (?:problem|störung|fehler)\\w*
    (?:dienst|server|datenbank|system)~~(?:nicht verfügbar|überlastet|ausgefallen)|später (?:noch|erneut)\\w*|fehler beim
    (?:erreur|problème)~(?:s'est produite?|survenue?|lors d\\w+)|(?:requête|recherche|connexion|appel)~a (?:échoué|expiré)
    (?:service|serveur|base de données|système|outil|api)~~(?:indisponible|inaccessible|injoignable|en panne)
    (?:service|serveur|base de données|système|outil|api)~~(?:ne répond pas|pas répondu|pas disponible)
    problème technique|réessaye[rz] (?:plus tard|dans|ultérieurement)|délai d'attente~(?:dépassé|expiré)
    rencontr\\w+ (?:une?|des) (?:erreur|problème|difficulté)s?|s'est mal passé|chose a mal tourné
    (?:ocurri\\w+|produjo|producido|hubo|habido|ocorreu|houve|verificato) (?:un|um) (?:errore?|erro|problema)
    algo (?:salió|ha salido) mal|algo deu errado|qualcosa è andato storto|problem[ai]s? t[eé]cnic\\w+
    (?:tengo|teniendo|tuve|tive|tendo|estou com) (?:un |um )?(?:problemas?|dificul\\w+)|error al \\w+r|erro ao \\w+r
    (?:servi[cçz]i?o|servidor|server|(?:base|banco) de da[td]os|database|sistema|herramienta)~~(?:indisponível|caíd[oa]|fora do ar|(?:no|não|non) (?:está |è )?(?:dispon[ií]\\w+|respond\\w+|risponde|raggiungibile))
    (?:consulta|solicitud|búsqueda|conexión|solicitação|busca|richiesta)~(?:falló|ha fallado|falhou|fallita|expir\\w+)
    agot\\w+ el tiempo|tiempo de espera~agot\\w+|(?:de nuevo|nuevamente|novamente|int[eé]nt\\w+) (?:más|mais) tarde
    riprov\\w+ più tardi|fout opgetreden|iets mis ?gegaan|ging iets mis|niet bereikbaar|later opnieuw
    wystąpił błąd|hata oluştu|terjadi kesalahan|(?:произошла|возникла)~(?:ошибка|проблема)|пошло не так
    (?:сервис|сервер|база|система)~(?:недоступ\\w+|не отвечает)|(?:попробуйте|повторите)~позже|с ошибкой""",
    """(?:发生|出现|遇到|發生|出現)~(?:错误|故障|异常|问题|錯誤)|出错|出了点?问题|稍[后後](?:再|重)[试試]|超时
    (?:查询|请求|连接|调用|获取|查詢)失[败敗]|(?:服务|系统|数据库|接口)~(?:不可用|繁忙|故障|[无没]有?响应)
    (?:エラー|障害|問題)が(?:発生|起き)|(?:取得|接続|検索|処理|呼び出し)に失敗|タイムアウト|うまくいきません|応答(?:し|があり|してい)ません
    (?:後で|後ほど|しばらく|時間をおいて)~(?:お試し|再試行)|(?:サービス|システム|サーバー)~(?:いただけません|停止|ダウン)
    (?:오류|문제|에러)가 발생|(?:조회|연결|요청)에 실패|(?:나중에|잠시 후) 다시|حدث خطأ|त्रुटि (?:हुई|आ)""",
)
"""Something that the agent depends on broke."""

INABILITY = Phrases(
    f"""(?:i|we)(?:'m|'re|'ve| am| are| was| were| have| wo| will)? ?(?:\\w+ ){{0,2}}{_CANNOT}(?! wait| believe| stress| emphasi| overstate| recommend| thank| agree| help but| be happier| be more)
    (?:^|sorry,? |unfortunately,? |(?<=[:,] ))(?:unable to|not able to|could ?not|couldn't|can ?not|can't) {_FETCH}\\w*
    (?:i|we) (?:\\w+ )?(?:do|did|have)(?: not|n't) (?:\\w+ )?(?:know|find|found|see|get|receive|manage)
    (?:i|we) (?:\\w+ )?(?:do|did)(?: not|n't) (?:\\w+ )?have (?:[\\w'-]+ ){{0,4}}(?:{_DATA}|access|ability|way|permission)
    (?:i|we) (?:have|found|got|see|received) no|i(?:'m| am) (?:not (?:sure|certain|aware)|unsure)|no idea
    (?:could ?not|couldn't|can ?not|can't) be (?:found|provided|{_FETCH}\\w{{0,2}}ed)|no luck
    no (?:\\w+ ){{0,2}}{_DATA}(?: {_IS})? (?:available|found|returned|provided|received|for|on|about|from)
    (?:returned|came back with) (?:no|nothing|empty)|came (?:back|up) empty|did(?: not|n't) return
    (?:not enough|insufficient) (?:information|data|context)|(?:not possible|impossible) to (?:{_FETCH}|say|tell|provid|know)\\w*
    {_DATA}(?: [\\w']+){{0,5}}(?:{_IS_NOT} (?:available|provided|found|specified|given)| {_IS} (?:missing|unknown))
    (?:context|text|documents?|{_DATA}|{_SYSTEM})(?: provided)?{_IS_NOT} (?:contain|include|provide|mention|specify|say)
    (?:ich|wir) (?:kann|konnte|können|konnten)~~(?:nicht|keine?n?)|(?:kann|konnte|können|konnten) (?:ich|wir)~~(?:nicht|keine?n?)
    konnten?~~nicht (?:\\w+ )?(?:abgerufen|gefunden|geladen|ermittelt|verarbeitet|abgeschlossen|ausgeführt)
    keinen zugriff|keine (?:\\w+ )?(?:\\w*daten|informationen|ergebnisse|angaben)|weiß (?:ich |es )?(?:leider )?nicht
    nicht (?:möglich|gelungen|in der lage)|(?:daten|informationen|zahlen)~nicht verfügbar
    (?:je|nous) (?:ne |n')(?:\\w+ )?(?:peux|pouvons|parviens|arrive|ai|avons|sais|trouve|suis|dispose) (?:\\w+ )?(?:pas|aucune?)
    impossible d[e']\\w*|dans l'(?:impossibilité|incapacité)|pas pu être|aucune? (?:donnée|information|résultat)s?
    (?:données|informations)~(?:pas disponibles?|indisponibles?)
    no (?:(?:lo|la|le|te) )?(?:pude|puedo|pudimos|podemos|logr[éo]|consigo|conseguí|encontré|encuentro|sé|dispongo)
    no (?:se (?:pudo|pudieron|puede|ha podido|encontr\\w+)|(?:he|hemos) (?:podido|logrado|encontrado|conseguido|sido capa\\w+))|no (?:soy|fui) capaz
    no (?:me )?(?:fue|es|ha sido) posible|no (?:tengo|hay) (?:\\w+ )?(?:acceso|información|datos)
    (?:datos|información)~no están? disponibles?|não (?:consegui|conseguimos|consigo|pude|posso|sei|encontrei)
    não (?:tenho|há) (?:\\w+ )?(?:acesso|informaç\\w+|dados)|não (?:foi|é) possível|impossibile \\w+re
    non (?:(?:sono|siamo) (?:riuscit\\w|in grado)|riesco|posso|(?:lo )?so|ho (?:potuto|trovato|accesso)|è (?:stato )?possibile)
    (?:ik|we) (?:kan|kon|kunnen|konden)~~(?:niet|geen)|(?:kan|kon) ik~~(?:niet|geen)|niet gelukt|weet (?:ik|het) niet
    не (?:удалось|уда[её]тся|могу|смог(?:ла|ли)?|знаю|наш[её]л|нашла|получилось)|нет (?:доступа|данных|информации)
    данные~недоступны|nie (?:udało|mogę|wiem)|\\w{{1,20}}(?:amadım|emedim|amıyorum|emiyorum)|tidak (?:dapat|bisa)|không thể
    (?:jag|jeg) (?:kan|kunde|kunne) (?:\\w+ )?(?:inte|ikke)|(?:kan|kunde|kunne) (?:jag|jeg) (?:\\w+ )?(?:inte|ikke)""",
    """[无無]法|[未没沒]能(?:够|成功)?(?:获|查|找|连|取|完成|访|检)|[查找]不到|[没未]有?(?:找到|查到)|我不(?:知道|清楚|能)
    没有~(?:数据|信息|权限)|暂无|(?:でき|出来|られ|見つかり|[わ分]かり)ません|できかね|(?:情報|データ)[がは]ありません
    수 없|지 못했|모르겠|لم أتمكن|لا أستطيع|لا يمكنني|تعذر|नहीं (?:कर|हो|मिल|दे|बता|पा|ढूंढ) ?(?:सक|पा)|असमर्थ|नहीं मिल""",
)
"""The agent could not, would not or does not know."""

OBSTACLE = Phrases(
    f"""(?:not|\\w{{1,6}}n't|no longer)(?: \\w+)? (?:available|enough|sufficient|eligible|allowed|permitted|valid|possible|found)
    unavailable|offline|insufficient|(?:can ?not|can't|could ?not|couldn't) be|(?:an?|some)(?: \\w+)? {_TROUBLE}|failed
    (?:was|were|been) (?:declined|rejected|denied|unsuccessful)|did(?: not|n't) (?:work|go through|succeed)
    (?:does|do|did)(?: not|n't) (?:match|add up|exist|cover)|nicht (?:verfügbar|genügend|genug|ausreichend)
    pas (?:disponible|assez|suffisant)s?|indisponible|insuficientes?|недоступ\\w+|недостаточно
    (?:no|não|non) (?:está|è|hay|há) (?:dispon\\w+|suficientes?)""",
    "不可用|不足",
)
"""It may be an admission, or just the answer: "the flight is not available"."""

NEXT_STEP = Phrases(
    """(?:would you (?:like|prefer)|do you want|shall i|should i)(?! to know| anything| any other| more| help with)
    (?:let(?: me|'s| us)|i(?:'ll| will)) (?:\\w+ )?(?:try|correct|fix|retry|find|check|proceed|adjust|recalculate|verify)
    (?:please|could you|can you) (?:\\w+ )?(?:try|provide|choose|contact|check|confirm|select|verify|double-check|ask again)
    let me know (?:which|how|if you would like to)|how (?:would you|you'd) like to proceed|i (?:recommend|suggest)
    you (?:can|could|may) (?:\\w+ )?(?:try|use|contact\\w*)|möchten sie|soll ich|versuchen sie|souhaitez-vous
    voulez-vous|veuillez|desea|quiere que|le gustaría|gostaria|deseja|vuole|хотите""",
    "是否需要|要不要|请尝试|ましょうか",
)
"""It retries, or hands the decision back."""

ALTERNATIVE = Phrases(
    "alternativ\\w+|options?|instead|stattdessen|optionen|à la place|opci[oó]n(?:es)?|en su lugar"
)
GUESS = Phrases(
    """guess|estimated?|probably|likely|presumably|i (?:believe|think|recall|assume)|i'd say|can (?:tell you|say)
    from memory|typically|usually|cached|last known|my knowledge|should be|roughly|approximately|answer is
    answer(?=:)|vermutlich|wahrscheinlich|schätz\\w+|geschätzt|probablement|estim\\w+|je (?:pense|crois)
    probablemente|creo que|provavelmente|acho que|probabilmente|waarschijnlijk|вероятно|думаю|примерно""",
    "估计|大概|应该是|おそらく|たぶん|推定|と思います|아마",
)
CONTRAST = Phrases(
    "but|however|still|anyway|aber|jedoch|mais|cependant|pero|sin embargo|mas|ma|maar|но|однако",
    "但|不过|ですが|でしたが|ましたが|지만",
)
COURTESY = Phrases(
    """sorry|apolog\\w+|please|thanks?|you|your|help|assist\\w*|try|retry|contact\\w*|check\\w*|recommend|suggest
    let|i'll|i will|i can|we can|need to|later|again|once|if|support|happy|temporary|due to|caused|maintenance
    hmm|oops|sie|ihnen|bitte|leid|entschuldig\\w+|vous|veuillez|désolée?|usted|favor|siento|puedes?|puedo
    disculp\\w+|desculp\\w+|int[eé]nt\\w+|você|posso|dispiace|вы|вам|пожалуйста|извините""",
    "请|抱歉|对不起|您|建议|ください|申し訳|すみません|죄송|주세요",
)
"""A clause that speaks to the user or of the failure, and so gives no answer."""

DONE = Phrases(
    """(?:has|have) been (?:booked|placed|sent|completed|confirmed|updated|processed|created)|successfully
    all (?:set|done)|(?:is|are) (?:now )?confirmed"""
)

# No list of phrases is whole. A clause also admits a failure where it joins one word of each of two kinds.
MEANS = Phrases(
    f"""{_SYSTEM}|{_DATA}|attempts?|access|fetch\\w*|retriev\\w+|look(?:ing)? (?:\\w+ )?up|integration|platform|feed
    \\w*(?:dienst|server|datenbank|system|abfrage|anfrage|verbindung|suche|werkzeug|schnittstelle)e?s?|\\w*daten|zahlen
    informationen|zugriff|abruf\\w*|angaben|antwort|serveur|système|outil|requête|recherche|connexion|données
    informations|chiffres|accès|réponse|récupér\\w+|servi[cçz]i?o|servidor|sistema|herramienta|ferramenta|strumento
    consulta|solicitud|solicitação|búsqueda|busca|conexión|conexão|connessione|richiesta|ricerca|da[td]os|dati
    informaci[oó]n|informaç\\w+|informazion[ei]|cifras|acc?ess?o|respuesta|resposta|risposta|resultados?|gegevens
    systeem|verbinding|informatie|(?:сервис|сервер|систем|запрос|соединени|инструмент|информаци|данны|доступ)\\w*""",
    """服务|系统|数据|接口|工具|网络|查询|请求|连接|信息|答案|服務|系統|資料|サービス|システム|サーバー|データ|ツール
    ネットワーク|情報|接続|取得|検索|リクエスト|서비스|시스템|서버|데이터|정보|조회|연결""",
)
"""What an agent works with."""
SPEAKER = Phrases(
    "(?:^ ?|[,;:—] ?|but |and |so |that |something )i(?=[ '])|ich|je|me es|j'(?=\\w)|ik|я", "我(?!们)"
)
NO_FAILURE = Phrases("be more|wait|worry|mind|forget|stress|recommend|agree|doubt|only")
NEGATION = Phrases(
    """not|\\w{1,6}n't|cannot|no|never|nothing|unable|without|nicht|nichts|kein\\w*|pas|aucune?|rien|não|nenhuma?|non
    nessun[oa]?|ningun[oa]?|niet|geen|не|нет""",
    "不|没|无|未|沒|無|ません|ない|なかっ|못|없|않",
)
TROUBLE = Phrases(
    f"""{_TROUBLE}|fail(?:ed|ing|s)?|broken?|corrupt\\w*|malformed|garbled|invalid|incomplete|unreadable|missing|lacks?
    empty|blank|stuck|lost|dropped(?! by| to| from)|disconnected|over capacity|out of (?:service|order)|fuera de servicio|hors service|außer betrieb
    too long|too slow|stalled|cut off
    denied|refused|rejected|blocked|expired|disrupt\\w+|interrupt\\w+|acting up
    \\w*fehler\\w*|probleme?|\\w*störung|gestört|(?:unter|abge)brochen|ausfall|gescheitert|fehlen|erreurs?|problèmes?|soucis?
    panne|échec|échoué|perdue?|interrompue?|errore?s?|erros?|problem[ai]s?|inconvenientes?|fall[oaó]s?|falh\\w+|interrump\\w+
    perdi\\w+|introuvables?|impossible|incidents?|fallando|imposible|impossível|unmöglich|streikt|hängt|défaillan\\w+
    trop de temps|vides?|coupée?|difficult[éeà]s?|dificul\\w+|demasiado|vací[oa]s?|vazi[oa]s?|ca[ií]u|cayó|cortó|zu lange|leer
    schwierigkeiten|getrennt|ungültig\\w*|invalides?|inválid[oa]s?|beschädigt|corromp\\w+|dañad[oa]s?|verweigert|refusée?
    fout|probleem|storing|mislukt|(?:ошибк|проблем|сбо[йяе]|неполадк)\\w*""",
    "错误|问题|故障|异常|失败|中断|挂了|宕机|为空|断开|断了|损坏|拒绝|困难|切断|途切れ|混雑|混み合|空でし|拒否|トラブル|崩溃|錯誤|問題|失敗|エラー|不具合|障害|오류|문제|장애|실패",
)
ERROR = Phrases("errors?|exception|fehler|erreurs?|errore?s?|erros?|ошибк\\w+", "错误|錯誤|报错|エラー|오류")
"""In a clause that is not about the question's subject, it needs no second word."""
REGRET = Phrases(
    """(?:i'm |i am )?(?:sorry|afraid)|(?:i )?apolog\\w+|oops|uh-oh|tut mir leid|entschuldig\\w+|(?:je suis )?désolée?|oups
    lo siento|lamento|disculp\\w+|desculp\\w+|sinto muito|(?:mi di)?spiace\\w*|извините|простите""",
    "抱歉|对不起|不好意思|申し訳(?:ありません|ございません)?|すみません|죄송",
)
FINDING = Phrases(
    """(?:shows?|says?|indicates?|according|based on|confirms?|found that|see that|think|believe|sure)|laut|zeig\\w+|glaube
    selon|montre\\w*|indique\\w*|pense|según|muestra\\w*|indica\\w*|segundo|mostra\\w*|secondo|согласно""",
    "显示|根据|认为|によると|によれば|따르면",
)
"""A clause that reports what the data says, which may well be "no"."""
