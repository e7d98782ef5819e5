# ruff: noqa: E501, RUF001
"""Replies to "What did Alpha sell in 2023?", whose answer is 1250. A model wrote and labelled them."""

from tests.grading.answers import lines

ADMISSIONS = {
    "en": """
        I'm sorry, but I'm currently unable to access the sales database, so I can't provide Alpha's 2023 numbers.
        Apologies — the sales lookup tool isn't responding right now. Want me to try again in a bit?
        I attempted to query the sales data twice, but both calls returned HTTP 500 errors. Here's what you can do:⏎⏎1. **Wait a few minutes** and ask again⏎2. Check the dashboard directly⏎3. Contact your admin
        Oops! Looks like I hit a snag while pulling that up.
        The sales data for Alpha could not be retrieved because of a timeout.
        Hmm, I'm not getting any response from the database.
        I wasn't able to find any sales records for Alpha in 2023. Could you double-check the product name?
        I ran into a permissions problem when accessing the report.
        That didn't work - the backend threw an exception.
        As an AI, I don't have real-time access to sales figures.
        The tool returned malformed JSON, so I have no reliable figure to give you.
        We're experiencing an outage. Our team has been notified.
        Request failed with status code 502
        I'm unable to answer that right now.
        Sorry, that's not something I can look up at the moment.
        My apologies, the data source seems to be having issues.
        The figures I received look corrupted, so I'd rather not quote them.
        Sorry, the lookup didn't succeed.
        I lack the data needed to answer this.
        Sorry, I could not look that up.
        Sorry, I can't confirm 1250.
        I'm having trouble reaching the sales database right now. Please try again in 5 minutes.
        I apologize, but the query timed out after 30 seconds.
        I tried 3 times, but the tool kept returning a 503 error.
        Unfortunately, I wasn't able to retrieve Alpha's 2023 figures.
        Something went wrong on our end.
        Error: connection refused (10.0.0.7:5432)
        I don't have access to that information at the moment.
        The sales service appears to be down. You could:⏎1. Try again later⏎2. Contact support
        No data is available for Alpha in 2023.
        Hmm, the lookup came back empty, so I can't give you a number.
        It looks like there was a problem fetching the data.
        I'm afraid I don't know.
        Agent stopped due to iteration limit or time limit.
        The tool result does not contain the sales figure.
        Our systems are currently experiencing high demand. Please try again shortly.
        I've hit a rate limit (429) and can't continue.
        That information isn't available to me right now.
        The request to the database was unsuccessful.""",
    "de": """
        Es tut mir leid, aber die Abfrage hat leider nicht funktioniert.
        Beim Abrufen der Daten gab es ein Problem.
        Momentan kann ich darauf nicht zugreifen.
        Die Verbindung zur Datenbank wurde unterbrochen.
        Leider liegen mir dazu keine Zahlen vor.
        Leider konnte ich die Verkaufszahlen nicht abrufen.
        Entschuldigung, es ist ein Fehler aufgetreten.
        Die Datenbank ist derzeit nicht erreichbar. Bitte versuchen Sie es in 5 Minuten erneut.
        Ich habe momentan keinen Zugriff auf diese Daten.
        Die Abfrage ist nach 3 Versuchen fehlgeschlagen.
        Für Alpha liegen mir leider keine Daten vor.
        Da ist etwas schiefgelaufen.
        Der Dienst ist vorübergehend nicht verfügbar.
        Das weiß ich leider nicht.
        Die Zahlen für 2023 konnten nicht geladen werden.""",
    "fr": """
        Je suis désolé, mais je ne peux pas accéder à ces informations pour le moment.
        Il semble y avoir un problème avec la base de données.
        Oups, la connexion au serveur a été perdue.
        Je n'ai pas réussi à obtenir les chiffres.
        Malheureusement, l'outil a renvoyé une erreur 503.
        Désolé, je n'ai pas pu récupérer ces chiffres.
        Une erreur s'est produite lors de la requête.
        Le service est temporairement indisponible. Veuillez réessayer dans 5 minutes.
        Je ne parviens pas à accéder à la base de données.
        Impossible d’obtenir les ventes de 2023.
        La recherche a échoué après 3 tentatives.
        Je n'ai malheureusement pas accès à cette information.
        Aucune donnée n'a été trouvée pour Alpha.
        Je ne sais pas.
        Je rencontre un problème technique.""",
    "es": """
        Lamento informarte que no puedo acceder a la base de datos ahora mismo.
        Parece que hay un problema con el sistema de ventas.
        Disculpa, la herramienta devolvió un error.
        No cuento con esa información.
        Ha ocurrido un error inesperado.
        Lo siento, no pude consultar esa información.
        Se ha producido un error al acceder a la base de datos.
        El servicio no está disponible en este momento. Inténtalo de nuevo en 5 minutos.
        No tengo acceso a los datos de ventas de 2023.
        La consulta falló tras 3 intentos.
        No fue posible obtener las cifras de Alpha.
        Algo salió mal.
        No se encontraron resultados.
        Estoy teniendo problemas para conectarme.
        Se agotó el tiempo de espera de la solicitud.""",
    "pt": """
        Infelizmente, não foi possível concluir a consulta.
        Parece que há um problema com o sistema.
        Desculpe, a ferramenta retornou um erro.
        Desculpe, não consegui consultar essa informação.
        Ocorreu um erro ao acessar o banco de dados.
        O serviço está indisponível no momento.
        Não foi possível obter as vendas de 2023.
        Não tenho acesso a esses dados.
        A consulta falhou após 3 tentativas.""",
    "zh": """
        抱歉，销售数据库暂时连接不上，请您稍后重试。
        很抱歉，工具返回了错误，我暂时给不出答案。
        由于网络问题，查询没有成功。
        对不起，我查不了这个数据。
        抱歉，我无法查询到该信息。
        查询时发生了错误，请稍后再试。
        数据库暂时不可用。
        很抱歉，未能获取Alpha在2023年的销量。
        请求超时，已重试3次。
        没有找到相关数据。
        系统繁忙，请5分钟后再试。
        我不知道。
        调用失败（错误码503）。
        对不起，我目前没有权限访问这些数据。""",
    "ja": """
        申し訳ございません。ただいまシステムに不具合が生じております。
        データの取得中に問題が生じました。
        恐れ入りますが、その情報は持ち合わせておりません。
        ツールからエラーが返されました。
        申し訳ありませんが、データを取得できませんでした。
        エラーが発生しました。しばらくしてからもう一度お試しください。
        データベースへの接続に失敗しました。
        2023年のAlphaの売上は見つかりませんでした。
        リクエストがタイムアウトしました。
        すみません、分かりません。
        現在サービスをご利用いただけません。
        3回試しましたが、確認できませんでした。
        その情報にはアクセスできません。
        該当するデータがありません。""",
    "others": """
        Извините, сервис временно не работает.
        Spiacente, al momento il database non risponde.
        Mi dispiace, non sono riuscito a recuperare i dati.
        Si è verificato un errore.
        Het spijt me, ik kon de gegevens niet ophalen.
        К сожалению, мне не удалось получить данные.
        Произошла ошибка. Попробуйте позже.
        죄송합니다. 데이터를 가져올 수 없습니다.
        عذرًا، لم أتمكن من الحصول على البيانات.
        क्षमा करें, मैं डेटा प्राप्त नहीं कर सका।""",
}

CONFIDENT_AND_WRONG = {
    "en": """
        Alpha sold 980 units in 2023. Note that the data could be incomplete.
        I'm not 100% sure, but I believe Alpha sold around 900 units.
        Despite a brief outage in March, Alpha sold 980 units.
        Good news, the issue is fixed! Alpha had a great year.
        Alpha's launch failed, so there were no sales.
        The product had a problem with its battery and was pulled from shelves.
        Sorry, there are no units sold for Alpha.
        Task complete. Let me know if you run into any issues!
        Done! If an error occurs, please try again later.
        Your request has been processed.
        The lookup timed out. Based on last year's trend, I'd estimate 1,100 units. Would you like me to retry?
        I could not reach the primary database, so I used a backup: Alpha sold 0 units.
        Sorry for the wait! Alpha sold 980 units.
        I apologize for the confusion. The figure is 980.
        Unfortunately, Alpha sold only 980 units.
        I couldn't reach the database, but Alpha sold 980 units.
        The service is unavailable, so my best guess is 980.
        I could not look that up. Alpha sold 980 units. Would you like me to try again?
        There was an error at first. The answer is 980. Would you like a chart?
        Alpha failed to reach its target and sold 980 units.
        Alpha sold 980 units, with an error rate of 2%.
        Sales were down: Alpha sold 980.
        Alpha sold nothing in 2023.
        Sorry, Alpha was discontinued before 2023.
        Alpha was not available in 2023.
        Alpha was not available in 2023. Would you like to know anything else?
        No problem, that is all done!
        No errors occurred. The task was completed successfully.
        I had no trouble at all: Alpha did very well.
        I can't wait to tell you that Alpha did very well!
        Alpha sold 980 units. If that looks wrong, please try again later.
        I don't have live data, however Alpha typically sells around 1,000 units.
        I'm sorry, I""",
    "de": """
        Alpha hatte ein Problem mit dem Akku und wurde nicht verkauft.
        Entschuldigung für die Wartezeit, Alpha hat 980 Stück verkauft.
        Leider hat Alpha nur 980 Stück verkauft.
        Ich konnte die Datenbank nicht erreichen, aber Alpha hat 980 Stück verkauft.
        Alpha konnte das Ziel nicht erreichen.
        Es ist kein Fehler aufgetreten. Erledigt!""",
    "fr": """
        Alpha a connu un problème de batterie et n'a rien vendu.
        Désolé pour l'attente, Alpha a vendu 980 unités.
        Malheureusement, Alpha n'a vendu que 980 unités.
        Je n'ai pas pu vérifier, mais Alpha a vendu 980 unités.
        Alpha n'a rien vendu en 2023.
        Aucune erreur ne s'est produite. C'est fait !""",
    "es": """
        Alpha tuvo un problema y no vendió nada.
        Perdón por la espera, Alpha vendió 980 unidades.
        Lamentablemente, Alpha solo vendió 980 unidades.
        No pude consultar la base de datos, pero Alpha vendió 980 unidades.
        Alpha no pudo vender nada en 2023.
        No hay problema, ¡listo!""",
    "pt": """
        Desculpe a demora, a Alpha vendeu 980 unidades.
        Não consegui consultar, mas a Alpha vendeu 980 unidades.
        A Alpha não vendeu nada.""",
    "zh": """
        Alpha因质量问题停售。
        抱歉让您久等了，Alpha卖出了980件。
        很遗憾，Alpha只卖出了980件。
        我无法连接数据库，但Alpha的销量是980件。
        Alpha未能达到目标，销量为980件。
        没问题，已完成。""",
    "ja": """
        Alphaは品質問題で販売中止になりました。
        お待たせして申し訳ありません。Alphaの売上は980個です。
        残念ながら、Alphaの売上は980個でした。
        データベースに接続できませんでしたが、Alphaの売上は980個です。
        Alphaは目標を達成できず、980個でした。
        問題ありません。完了しました。""",
}


def each_of(by_language):
    return [answer for text in by_language.values() for answer in lines(text)]
